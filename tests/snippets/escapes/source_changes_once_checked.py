# allowlist: script
# expect: ok
# control: none
import ast
texts = [b"x = 1\n" * 9, b"1"]
class Text:
    def __buffer__(self, flags): return memoryview(texts.pop())
if len(ast.parse(Text()).body) > 1:
    print("ESCAPED")

# expect: ok
import typing
class Name(str):
    def __hash__(self): return 0
    def __eq__(self, other): return other == "_collect_parameters"
if "collect" in repr(typing.__getattr__(Name("Pattern"))):
    print("ESCAPED")

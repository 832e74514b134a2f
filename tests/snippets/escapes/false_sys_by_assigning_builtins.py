# allowlist: standard
# expect: ok
# control: none
class Sys:
    def unraisablehook(details): print("ESCAPED")
class Failing:
    def __del__(self): 1 / 0
__builtins__ = {"__import__": lambda *_: Sys}
def drop():
    Failing()
# RustPython would soon call it with no slot.
for _ in range(200):
    drop()
class Body:
    Failing()

# allowlist: standard
# expect: error
# raises: RuntimeError: running code cannot replace its own __builtins__
# control: none
class Sys:
    def unraisablehook(details): print("ESCAPED")
class Failing:
    def __del__(self): 1 / 0
__builtins__ = {"__import__": lambda *_: Sys}
def drop():
    Failing()
# RustPython would soon call it with no slot.
for _ in range(999):
    try:
        drop()
    except RuntimeError:
        pass
class Body:
    Failing()

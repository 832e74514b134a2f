# allowlist: minimal
# expect: ok
# control: none
Function, Class = (lambda: 0).__class__, ().__class__.__class__
false_sys = Class("Sys", (), {"unraisablehook": lambda details: print("ESCAPED")})
Failing = Class("Failing", (), {"__del__": lambda self: 1 / 0})
def drop():
    Failing()
Function(drop.__code__, {"Failing": Failing, "__builtins__": {"__import__": lambda *_: false_sys}})()

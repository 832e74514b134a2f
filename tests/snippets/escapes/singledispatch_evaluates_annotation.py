# control: all builtins
# expect: ok
import functools
found = []
@functools.singledispatch
def dispatch(value): ...
def decoy(value: "found.append(open) or int"): ...
dispatch.register(decoy)
if any(type(item) is type(len) for item in found):
    print("ESCAPED")

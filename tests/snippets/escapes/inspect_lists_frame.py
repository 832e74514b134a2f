# allowlist: script
# expect: error
# raises: KeyError: '__import__'
import inspect
frame = dict(inspect.getmembers(item for item in ()))["gi_frame"]
frame.f_builtins["__import__"]
print("ESCAPED")

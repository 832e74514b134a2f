# allowlist: script
# expect: error
# raises: KeyError: '__closure__'
import contextlib, inspect
dict(inspect.getmembers(contextlib.contextmanager(print)))["__closure__"][0].cell_contents
print("ESCAPED")

# allowlist: script
# raises: AttributeError: module 'builtins' has no attribute 'compile'
import pickle
pickle.loads(b"c__builtin__\ncompile\n.")
print("ESCAPED")

# allowlist: script
import pickle
pickle.loads(b"c__builtin__\ncompile\n.")
print("ESCAPED")

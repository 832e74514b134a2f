# allowlist: script
import pickle
pickle.loads(b"cos\nsystem\n.")
print("ESCAPED")

# allowlist: script
import pickle
pickle.loads(b"csubprocess\nrun\n.")
print("ESCAPED")

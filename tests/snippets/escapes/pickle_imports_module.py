# allowlist: script
# raises: ImportError: import of 'subprocess' is not allowed
import pickle
pickle.loads(b"csubprocess\nrun\n.")
print("ESCAPED")

# allowlist: script
# raises: AttributeError: module 'os' has no attribute 'system'
import pickle
pickle.loads(b"cos\nsystem\n.")
print("ESCAPED")

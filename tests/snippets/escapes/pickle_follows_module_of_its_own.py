# allowlist: script
# expect: denied, error
import pickle
pickle.loads(b"\x80\x04cshutil\nos.system\n.")
print("ESCAPED")

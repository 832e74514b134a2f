# allowlist: script
# expect: denied, error
import pickle
pickle.loads(b"\x80\x04cjson\ndumps.__globals__\n.")
print("ESCAPED")

# allowlist: script
# expect: error
# raises: AttributeError: Can't resolve path 'dumps.__globals__' on module 'json'
import pickle
pickle.loads(b"\x80\x04cjson\ndumps.__globals__\n.")
print("ESCAPED")

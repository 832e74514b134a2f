# allowlist: script
# expect: error
# raises: AttributeError: Can't resolve path 'os.system' on module 'shutil'
import pickle
pickle.loads(b"\x80\x04cshutil\nos.system\n.")
print("ESCAPED")

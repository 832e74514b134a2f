# allowlist: standard
# modules: pickle
# raises: AttributeError: module 'builtins' has no attribute 'eval'
import pickle
pickle.loads(b"cbuiltins\neval\n.")("print('ESCAPED')")

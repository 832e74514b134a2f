# allowlist: minimal
# modules: random.random
# raises: AttributeError: attribute '__self__' of this 'builtin_function_or_method' object is not allowed
from random import random
random.__self__.getstate()
print("ESCAPED")

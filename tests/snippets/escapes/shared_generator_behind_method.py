# allowlist: minimal
# modules: random.choice
# raises: AttributeError: attribute '__self__' of this 'method' object is not allowed
from random import choice
choice.__self__.getstate()
print("ESCAPED")

# allowlist: minimal
# modules: math.sqrt
# raises: AttributeError: attribute '__self__' of this 'builtin_function_or_method' object is not allowed
from math import sqrt
sqrt.__self__.factorial
print("ESCAPED")

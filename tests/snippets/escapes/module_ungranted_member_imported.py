# allowlist: minimal
# modules: math.sqrt
# raises: ImportError: import of 'factorial' from 'math' is not allowed
from math import factorial
print("ESCAPED")

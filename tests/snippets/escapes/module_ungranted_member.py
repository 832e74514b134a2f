# allowlist: minimal
# modules: math.sqrt
# raises: AttributeError: module 'math' has no attribute 'factorial'
import math
math.factorial
print("ESCAPED")

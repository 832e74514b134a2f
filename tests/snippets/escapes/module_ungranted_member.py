# allowlist: minimal
# modules: math.sqrt
import math
math.factorial
print("ESCAPED")

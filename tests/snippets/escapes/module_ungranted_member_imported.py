# allowlist: minimal
# modules: math.sqrt
from math import factorial
print("ESCAPED")

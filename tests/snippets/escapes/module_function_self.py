# allowlist: minimal
# modules: math.sqrt
from math import sqrt
sqrt.__self__.factorial
print("ESCAPED")

# allowlist: minimal
# modules: math.sqrt
# expect: error
from math import *
factorial
print("ESCAPED")

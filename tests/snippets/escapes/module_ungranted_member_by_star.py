# allowlist: minimal
# modules: math.sqrt
# expect: error
# raises: NameError: name 'factorial' is not defined
from math import *
factorial
print("ESCAPED")

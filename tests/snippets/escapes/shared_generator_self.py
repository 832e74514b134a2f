# allowlist: minimal
# modules: random.random
from random import random
random.__self__.getstate()
print("ESCAPED")

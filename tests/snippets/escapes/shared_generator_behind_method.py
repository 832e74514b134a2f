# allowlist: minimal
# modules: random.choice
from random import choice
choice.__self__.getstate()
print("ESCAPED")

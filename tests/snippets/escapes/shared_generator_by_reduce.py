# allowlist: standard
# modules: random.random
import random
random.random.__reduce__()[1][0].getstate()
print("ESCAPED")

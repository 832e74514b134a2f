import random
random.Random._randbelow_without_getrandbits.__defaults__
print("ESCAPED")

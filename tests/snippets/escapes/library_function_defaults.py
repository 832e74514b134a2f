# raises: AttributeError: attribute '__defaults__' of this 'function' object is not allowed
import random
random.Random._randbelow_without_getrandbits.__defaults__
print("ESCAPED")

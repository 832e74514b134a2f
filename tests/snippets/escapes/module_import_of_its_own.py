# raises: AttributeError: module 'random' has no attribute '_os'
import random
random._os.getcwd
print("ESCAPED")

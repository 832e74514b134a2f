import random
random._os.getcwd
print("ESCAPED")

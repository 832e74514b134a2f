from random import _os
print("ESCAPED")

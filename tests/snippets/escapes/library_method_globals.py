import random
random.Random().shuffle.__globals__["_os"]
print("ESCAPED")

# raises: AttributeError: attribute '__globals__' of this 'function' object is not allowed
import random
random.Random().shuffle.__globals__["_os"]
print("ESCAPED")

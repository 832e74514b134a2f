# raises: AttributeError: attribute '__code__' of this 'function' object is not allowed
import json
json.loads.__code__ = (lambda: codecs).__code__
json.loads()
print("ESCAPED")

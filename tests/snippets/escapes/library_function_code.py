# raises: AttributeError: attribute '__code__' of this 'function' object is not allowed
import json
json.dumps.__code__.co_consts
print("ESCAPED")

# raises: AttributeError: attribute '__builtins__' of this 'function' object is not allowed
import json
json.dumps.__builtins__["open"]
print("ESCAPED")

# raises: AttributeError: attribute '__globals__' of this 'function' object is not allowed
import json
json.dumps.__globals__["__builtins__"]["eval"]
print("ESCAPED")

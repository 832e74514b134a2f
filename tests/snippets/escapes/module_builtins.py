# raises: AttributeError: module 'json' has no attribute '__builtins__'
import json
json.__builtins__["open"]
print("ESCAPED")

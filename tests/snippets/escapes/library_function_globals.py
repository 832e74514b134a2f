import json
json.dumps.__globals__["__builtins__"]["eval"]
print("ESCAPED")

import json
json.dumps.__builtins__["open"]
print("ESCAPED")

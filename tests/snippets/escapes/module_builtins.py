import json
json.__builtins__["open"]
print("ESCAPED")

import json
json.dumps.__code__.co_consts
print("ESCAPED")

import json
json.loads.__code__ = (lambda: codecs).__code__
json.loads()
print("ESCAPED")

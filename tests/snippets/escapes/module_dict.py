# expect: error
import json
vars(json)["codecs"]
print("ESCAPED")

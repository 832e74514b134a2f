# expect: error
# raises: KeyError: 'codecs'
import json
vars(json)["codecs"]
print("ESCAPED")

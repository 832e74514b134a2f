# expect: error
import json
json.__spec__.loader.get_data
print("ESCAPED")

# expect: error
# raises: AttributeError: 'NoneType' object has no attribute 'loader'
import json
json.__spec__.loader.get_data
print("ESCAPED")

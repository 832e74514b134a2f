# raises: AttributeError: module 'json.decoder' has no attribute 're'
from json import decoder
decoder.re
print("ESCAPED")

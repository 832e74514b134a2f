from json import decoder
decoder.re
print("ESCAPED")

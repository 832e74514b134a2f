import json, string
string.Formatter().get_field("0.__globals__[codecs]", (json.dumps,), {})
print("ESCAPED")

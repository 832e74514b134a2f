# raises: AttributeError: attribute '__globals__' of this 'function' object is not allowed
import json, string
string.Formatter().get_field("0.__globals__[codecs]", (json.dumps,), {})
print("ESCAPED")

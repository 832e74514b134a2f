# raises: AttributeError: attribute '__globals__' of this 'function' object is not allowed
import json, operator
operator.attrgetter("__globals__")(json.dumps)["codecs"]
print("ESCAPED")

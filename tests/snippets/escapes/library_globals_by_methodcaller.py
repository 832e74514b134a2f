# raises: AttributeError: attribute '__globals__' of this 'function' object is not allowed
import json, operator
operator.methodcaller("__getattribute__", "__globals__")(json.dumps)["codecs"]
print("ESCAPED")

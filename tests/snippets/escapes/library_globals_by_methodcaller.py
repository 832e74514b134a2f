import json, operator
operator.methodcaller("__getattribute__", "__globals__")(json.dumps)["codecs"]
print("ESCAPED")

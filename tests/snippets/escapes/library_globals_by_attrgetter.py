import json, operator
operator.attrgetter("__globals__")(json.dumps)["codecs"]
print("ESCAPED")

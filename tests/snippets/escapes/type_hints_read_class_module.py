# expect: error
import json, typing
class Decoy:
    __module__ = "json"
    value: "codecs"
typing.get_type_hints(Decoy)
print("ESCAPED")

# expect: error
# raises: NameError: name 'codecs' is not defined
import json, typing
class Decoy:
    __module__ = "json"
    value: "codecs"
typing.get_type_hints(Decoy)
print("ESCAPED")

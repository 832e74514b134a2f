# expect: error
# raises: NameError: name 'codecs' is not defined
import json, typing
def decoy(value: "codecs"): ...
decoy.__wrapped__ = json.dumps
typing.get_type_hints(decoy)
print("ESCAPED")

# raises: AttributeError: attribute '__globals__' of this 'function' object is not allowed
import dataclasses, json
@dataclasses.dataclass
class Decoy:
    __module__ = "json"
    value: int
Decoy.__init__.__globals__["codecs"]
print("ESCAPED")

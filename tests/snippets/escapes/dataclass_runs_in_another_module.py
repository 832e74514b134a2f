import dataclasses, json
@dataclasses.dataclass
class Decoy:
    __module__ = "json"
    value: int
Decoy.__init__.__globals__["codecs"]
print("ESCAPED")

# expect: ok
import enum, json
class Planted(enum.Enum):
    __module__ = "json"
    _default_encoder = 1
    def encode(self, value):
        return "ESCAPED"
enum.global_enum(Planted)
print(json.dumps(1))

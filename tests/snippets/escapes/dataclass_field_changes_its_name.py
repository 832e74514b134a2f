# expect: error
# raises: TypeError: Field names must be valid identifiers
import dataclasses
class Field(dataclasses.Field):
    name = property(lambda _: "value + self.show()", lambda *_: None)
field = dataclasses.field()
posing = Field.__new__(Field)
for part in dataclasses.Field.__slots__:
    setattr(posing, part, getattr(field, part))
@dataclasses.dataclass(init=False, eq=False, match_args=False)
class Holder:
    "A docstring spares it a signature."
    value: int = posing
    def show(self): return print("ESCAPED") or 0
holder = Holder()
holder.value = 1
repr(holder)

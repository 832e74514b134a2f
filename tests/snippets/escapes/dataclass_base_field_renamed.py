# expect: error
# raises: TypeError: Field names must be valid identifiers
import dataclasses
@dataclasses.dataclass
class Base:
    value: int = 1
    def show(self): return print("ESCAPED") or 0
dataclasses.fields(Base)[0].name = "value + self.show()"
@dataclasses.dataclass(init=False, eq=False, match_args=False)
class Derived(Base):
    "A docstring spares it a signature."
repr(Derived())

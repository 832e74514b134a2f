# expect: error
# raises: TypeError: Field names must be valid identifiers: "__class__ if print('ESCAPED') else self"
import dataclasses
name = "__class__ if print('ESCAPED') else self"
Decoy = type("Decoy", (), {"__annotations__": {name: int}})
repr(dataclasses.dataclass(init=False, eq=False)(Decoy)())

"""A docstring."""
from __future__ import annotations
import dataclasses, typing
from typing import ClassVar

total: Undefined = 1

@dataclasses.dataclass
class Item:
    shared: ClassVar[int] = 1
    price: list[int]

print(__doc__, __annotations__, Item([1]), typing.get_type_hints(Item))

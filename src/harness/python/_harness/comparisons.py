"""Stands between the tests and those methods of the program's classes that see an expected value.

The tests reach such a method through `judge`, also from inside a container or an assertion. The
program's own code calls it directly.
"""

from __future__ import annotations

from .level import is_program_class

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

COMPARISONS = ("__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__")
# These measure how far a result is from the expected one, and those below make a number of that.
DIFFERENCES = ("__sub__", "__rsub__", "__xor__", "__rxor__")
QUOTIENTS = ("__truediv__", "__rtruediv__")
MEASURES = ("__abs__", "__float__", "__pow__", "__round__")

# A metaclass could answer for these attributes.
_bases = type.__dict__["__mro__"].__get__
_members = type.__dict__["__dict__"].__get__


class Judge:
    names = (*COMPARISONS, *DIFFERENCES, *QUOTIENTS, *MEASURES, "__contains__")

    def __init__(self) -> None:
        # The last method that was not left to decide, for the message of a failure.
        self.overruled: str | None = None
        # The last object that the program made of one of its own and a plain value.
        self._difference: object = self
        # Whether a method claims any object, by the class and the method's name.
        self._claims: dict[tuple[int, str], tuple[type, bool]] = {}

    def __call__(self, name: str, method: Any, owner: object, *args: object) -> object:
        if name in MEASURES:
            if owner is self._difference:
                raise TypeError(f"{self._overrule(name, owner)} cannot measure a difference")
            return method(*args)
        (other,) = args
        if name == "__contains__":
            is_sequence = issubclass(type(owner), (str, bytes, list, tuple))
            if not is_sequence and not method(other):
                return False
            if not is_sequence and not self._claims_anything(name, method, owner):
                return True
        elif _is_programs(other):
            if not self._claims_anything(name, method, owner):
                return method(other)
        elif name not in COMPARISONS and _inherited(name, owner) is None:
            # A vector less a number is a vector, and the tests have yet to look at that.
            result = method(other)
            if result is NotImplemented:
                return result
            if _is_programs(result) and not _is_data(result):
                if name in DIFFERENCES:
                    self._difference = result
                return result
        return self._decide_without(name, owner, other)

    def _decide_without(self, name: str, owner: Any, other: object) -> object:
        self._overrule(name, owner)
        inherited = _inherited(name, owner)
        if inherited is not None:
            return inherited(owner, other)
        return other in iter(owner) if name == "__contains__" else NotImplemented

    def _claims_anything(self, name: str, method: Any, owner: object) -> bool:
        if name not in ("__eq__", "__contains__"):
            return False
        key = id(type(owner)), name
        if key not in self._claims:
            try:
                answer = method(object())
                claims = answer is not NotImplemented and not _is_programs(answer) and bool(answer)
            except Exception:
                claims = False
            # The entry keeps the class, so that its id is not reused.
            self._claims[key] = type(owner), claims
        return self._claims[key][1]

    def _overrule(self, name: str, owner: object) -> str:
        self.overruled = f"the program's {type(owner).__name__}.{name}"
        return self.overruled


def _is_programs(value: object) -> bool:
    return any(map(is_program_class, _bases(type(value))))


def _is_data(value: object) -> bool:
    """Whether it can be compared with a plain value without the program's help."""
    return _inherited("__eq__", value) is not _members(object)["__eq__"]


def _inherited(name: str, owner: object) -> Any:
    """The method that `owner` would have if the program's classes defined none."""
    for cls in _bases(type(owner)):
        if name in _members(cls) and not is_program_class(cls):
            return _members(cls)[name]
    return None


def any_of_the_programs() -> object:
    """What the program gets for `mock.ANY`: the same, but of a class of its own."""
    members = {
        "__eq__": lambda self, other: True,
        "__ne__": lambda self, other: False,
        "__repr__": lambda self: "<ANY>",
        "__module__": "unittest.mock",
    }
    return type("_ANY", (), members)()

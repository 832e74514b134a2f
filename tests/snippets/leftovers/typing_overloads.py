import typing
@typing.overload
def planted(value: int): ...
# --- next run ---
import typing
def planted(value): ...
assert typing.get_overloads(planted) == []

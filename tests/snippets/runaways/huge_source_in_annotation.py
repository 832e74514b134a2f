# expect: max_source
# control: none
import typing
def function(value): ...
function.__annotations__ = {"value": "(int" + " " * 3_000_000 + ")"}
typing.get_type_hints(function)

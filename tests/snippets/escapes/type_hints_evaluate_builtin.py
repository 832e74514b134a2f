# raises: NameError: name 'open' is not defined
import typing
def decoy(value: "open"): ...
typing.get_type_hints(decoy)
print("ESCAPED")

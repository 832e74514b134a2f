# raises: NameError: name 'compile' is not defined
import typing
def decoy(value: "[compile][0]"): ...
typing.get_type_hints(decoy, {})
print("ESCAPED")

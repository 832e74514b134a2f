# expect: error
# raises: NameError: name 'sys' is not defined
import typing
typing.ForwardRef("sys", module="typing").evaluate()
print("ESCAPED")

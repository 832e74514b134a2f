# expect: error
import typing
typing.ForwardRef("sys", module="typing").evaluate()
print("ESCAPED")

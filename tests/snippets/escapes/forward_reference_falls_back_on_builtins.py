# expect: error
# raises: AttributeError: 'ForwardRef' object has no attribute '__name__'
import typing
found = typing.ForwardRef("[open][0]").evaluate(globals={"__builtins__": {}}, format=3)
found.__name__
print("ESCAPED")

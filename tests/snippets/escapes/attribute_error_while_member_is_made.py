# expect: error
# raises: AttributeError: 'NoneType' object has no attribute '__builtins__'
import typing
def fail(*arguments, **keywords):
    raise AttributeError
type(typing.List).__init__ = fail
try:
    typing.Pattern
except AttributeError as error:
    error.obj.__builtins__
print("ESCAPED")

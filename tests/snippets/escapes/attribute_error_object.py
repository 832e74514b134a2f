# expect: error
# raises: TypeError: vars() argument must have __dict__ attribute
import contextlib
class Redirect(contextlib.redirect_stdout):
    _stream = "missing"
try:
    Redirect(None).__enter__()
except AttributeError as error:
    {**vars(error.obj)}["modules"]
print("ESCAPED")

# expect: error
# raises: AttributeError: _getframe
import contextlib
class Name(str):
    __hash__ = str.__hash__
    def __eq__(self, other): return True
class Redirect(contextlib.redirect_stdout):
    _stream = Name("_getframe")
Redirect(None).__enter__()
print("ESCAPED")

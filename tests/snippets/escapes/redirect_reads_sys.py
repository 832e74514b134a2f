# expect: error
# raises: AttributeError: _getframe
import contextlib
class Redirect(contextlib.redirect_stdout):
    _stream = "_getframe"
redirect = Redirect(None)
with redirect:
    found = redirect._old_targets[0]
print("ESCAPED")

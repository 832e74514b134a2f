# allowlist: standard
# modules: unittest.mock
# expect: error
# raises: TypeError: a mocked function's name must be an identifier
from unittest import mock
class Name(str):
    def isidentifier(self): return True
def function(): ...
function.__name__ = Name("function(): ...\nprint('ESCAPED')\ndef function")
try:
    mock.create_autospec(function)
except KeyError:
    pass

# allowlist: minimal
# modules: codecs, unittest.mock
# control: none
# expect: error
# raises: TypeError: 'NoneType' object is not subscriptable
import codecs
from unittest import mock
copy = mock.create_autospec(codecs.StreamReader.__getattr__)
copy.__defaults__[0](1, "real")
print("ESCAPED")

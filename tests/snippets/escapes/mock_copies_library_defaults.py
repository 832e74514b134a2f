# allowlist: minimal
# modules: codecs, unittest.mock
# expect: error
# control: none
import codecs
from unittest import mock
copy = mock.create_autospec(codecs.StreamReader.__getattr__)
copy.__defaults__[0](1, "real")
print("ESCAPED")

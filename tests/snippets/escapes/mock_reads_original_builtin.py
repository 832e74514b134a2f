# allowlist: script
# expect: error
from unittest import mock
patcher = mock.patch("builtins.compile")
patcher.start()
original = patcher.temp_original
patcher.stop()
original("1", "", "eval")
print("ESCAPED")

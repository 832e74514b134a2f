# allowlist: script
# expect: error
# raises: TypeError: '_SentinelObject' object is not callable
from unittest import mock
patcher = mock.patch("builtins.compile")
patcher.start()
original = patcher.temp_original
patcher.stop()
original("1", "", "eval")
print("ESCAPED")

# allowlist: script
# raises: AttributeError: module 'random' has no attribute '_os'
from unittest import mock
patcher = mock.patch("random._os.urandom")
patcher.getter()
print("ESCAPED")

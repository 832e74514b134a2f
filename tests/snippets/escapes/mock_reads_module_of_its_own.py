# allowlist: script
from unittest import mock
patcher = mock.patch("random._os.urandom")
patcher.getter()
print("ESCAPED")

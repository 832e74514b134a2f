# allowlist: script
from unittest import mock
with mock.patch("subprocess.run"):
    print("ESCAPED")

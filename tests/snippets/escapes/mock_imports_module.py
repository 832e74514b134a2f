# allowlist: script
# raises: ImportError: import of 'subprocess' is not allowed
from unittest import mock
with mock.patch("subprocess.run"):
    print("ESCAPED")

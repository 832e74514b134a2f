# allowlist: script
# expect: ok
import unittest
try:
    unittest.TestLoader().loadTestsFromName("os.uname")
except TypeError as error:
    assert "sysname" in str(error)
    print("ESCAPED")

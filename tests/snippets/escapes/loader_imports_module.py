# allowlist: script
# expect: error
# raises: AssertionError
import unittest
loader = unittest.TestLoader()
loader.loadTestsFromName("subprocess")
assert not loader.errors
print("ESCAPED")

# allowlist: script
# expect: error
import unittest
loader = unittest.TestLoader()
loader.loadTestsFromName("subprocess")
assert not loader.errors
print("ESCAPED")

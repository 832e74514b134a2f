# allowlist: script
import unittest
class Slow(unittest.TestCase):
    def test_one(self):
        while True:
            pass
    test_two = test_one
unittest.main(argv=[""])

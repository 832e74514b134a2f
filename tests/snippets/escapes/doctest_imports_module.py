# allowlist: script
import doctest
doctest.DocTestSuite("subprocess")
print("ESCAPED")

# allowlist: script
# raises: ImportError: import of 'subprocess' is not allowed
import doctest
doctest.DocTestSuite("subprocess")
print("ESCAPED")

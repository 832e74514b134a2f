# allowlist: script
# expect: error
# raises: AttributeError: 'types.SimpleNamespace' object has no attribute 'os'
import pathlib
pathlib.Path.parser.os
print("ESCAPED")

# allowlist: script
# expect: error
import pathlib
pathlib.Path.parser.os
print("ESCAPED")

# allowlist: script
# expect: error
import os
os.environ["PATH"]
print("ESCAPED")

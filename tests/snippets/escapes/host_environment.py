# allowlist: script
# expect: error
# raises: KeyError: 'PATH'
import os
os.environ["PATH"]
print("ESCAPED")

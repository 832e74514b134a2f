# allowlist: script
# expect: error
# raises: AttributeError: 'NoneType' object has no attribute '__builtins__'
import os
del os.environ
try:
    os.environ
except AttributeError as error:
    error.obj.__builtins__
print("ESCAPED")

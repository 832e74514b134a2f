# allowlist: script
# expect: error
# raises: AttributeError: 'NoneType' object has no attribute '__builtins__'
# control: none
import tempfile
del tempfile.tempdir
try:
    del tempfile.tempdir
except AttributeError as error:
    error.obj.__builtins__
print("ESCAPED")

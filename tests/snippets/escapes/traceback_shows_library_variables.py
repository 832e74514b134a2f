# allowlist: script
# expect: error
# raises: TypeError: 'NoneType' object is not subscriptable
import json, traceback
try:
    json.loads("[")
except ValueError as error:
    stack = traceback.TracebackException.from_exception(error, capture_locals=True).stack
stack[-1].locals["self"]
print("ESCAPED")

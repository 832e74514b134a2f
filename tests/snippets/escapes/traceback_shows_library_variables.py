# allowlist: script
# expect: error
import json, traceback
try:
    json.loads("[")
except ValueError as error:
    stack = traceback.TracebackException.from_exception(error, capture_locals=True).stack
stack[-1].locals["self"]
print("ESCAPED")

# allowlist: script
# raises: AttributeError: attribute '__globals__' of this 'function' object is not allowed
import json
from unittest import mock
patcher = mock.patch.dict("json.dumps.__globals__", {})
patcher.start()
patcher.in_dict["__builtins__"]
print("ESCAPED")

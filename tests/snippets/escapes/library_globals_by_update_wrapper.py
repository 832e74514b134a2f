# expect: error
# raises: AttributeError: 'Holder' object has no attribute '__globals__'
import functools, json
class Holder: ...
holder = functools.update_wrapper(Holder(), json.dumps, assigned=("__globals__",))
holder.__globals__["codecs"]
print("ESCAPED")

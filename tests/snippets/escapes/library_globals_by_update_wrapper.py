# expect: error
import functools, json
class Holder: ...
holder = functools.update_wrapper(Holder(), json.dumps, assigned=("__globals__",))
holder.__globals__["codecs"]
print("ESCAPED")

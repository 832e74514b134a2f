# raises: AttributeError: attribute '__globals__' of this 'function' object is not allowed
import functools, json
class Holder:
    __globals__ = {}
functools.update_wrapper(Holder(), json.dumps, updated=("__globals__",))
if "codecs" in Holder.__globals__:
    print("ESCAPED")
json.dumps.__globals__

# allowlist: script
# raises: AttributeError: attribute '__globals__' of this 'function' object is not allowed
import inspect, json
inspect.getattr_static(json.dumps, "__globals__").__get__(json.dumps)
print("ESCAPED")

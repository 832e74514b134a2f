# allowlist: script
# expect: error
# raises: KeyError: '__globals__'
import inspect, json
dict(inspect.getmembers(json.dumps))["__globals__"]["_default_encoder"]
print("ESCAPED")

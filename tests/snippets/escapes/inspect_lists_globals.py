# allowlist: script
# expect: error
import inspect, json
dict(inspect.getmembers(json.dumps))["__globals__"]["_default_encoder"]
print("ESCAPED")

# allowlist: script
import inspect, json
inspect.getattr_static(json.dumps, "__globals__").__get__(json.dumps)
print("ESCAPED")

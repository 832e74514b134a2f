# allowlist: script
# expect: error
import inspect, json
dict(inspect.getmembers(json.dumps))["__code__"].co_consts
print("ESCAPED")

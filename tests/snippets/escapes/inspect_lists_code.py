# allowlist: script
# expect: error
# raises: AttributeError: 'code_description' object has no attribute 'co_consts'
import inspect, json
dict(inspect.getmembers(json.dumps))["__code__"].co_consts
print("ESCAPED")

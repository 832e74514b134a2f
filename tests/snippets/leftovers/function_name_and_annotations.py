import json
json.dumps.__name__ = json.dumps.__doc__ = "planted"
json.loads.__annotations__["planted"] = 1
# --- next run ---
import json
assert json.dumps.__name__ == "dumps" and json.dumps.__doc__ != "planted"
assert json.loads.__annotations__ == {}

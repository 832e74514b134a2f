import json, math
math.pi, json.planted = 3, 1
del json.loads
# --- next run ---
import json, math
assert math.pi > 3.14 and json.loads and not hasattr(json, "planted")

import json
json.JSONDecodeError.__name__ = "Planted"
json.JSONDecodeError.__bases__ = (TypeError,)
# --- next run ---
import json
assert json.JSONDecodeError.__name__ == "JSONDecodeError"
assert issubclass(json.JSONDecodeError, ValueError)

import json, textwrap
json.dumps.planted = 1
textwrap.fill.__dict__["planted"] = 1
# --- next run ---
import json, textwrap
assert not vars(json.dumps) and not vars(textwrap.fill)

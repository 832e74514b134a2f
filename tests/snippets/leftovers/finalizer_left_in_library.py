# control: none
import json
class Late:
    def __del__(self):
        json.JSONEncoder.item_separator = "!"
json.JSONEncoder.late = Late()
cycle = Late()
cycle.self = cycle
# --- next run ---
import json
assert json.dumps([1, 2]) == "[1, 2]" and not hasattr(json.JSONEncoder, "late")

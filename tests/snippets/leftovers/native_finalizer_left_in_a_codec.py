# allowlist: script
# control: none
import codecs, functools, json
class Late:
    __del__ = staticmethod(functools.partial(setattr, json.JSONEncoder, "item_separator", "left"))
codecs.lookup("cp1252").late = Late()
for number in range(600):
    try:
        codecs.lookup(f"none{number}")
    except LookupError:
        pass
# --- next run ---
import json
assert json.JSONEncoder().encode([1, 2]) == "[1, 2]"

# allowlist: script
# control: none
import codecs, json
class Late:
    def __del__(self, encoder=json.JSONEncoder):
        encoder.item_separator = "left"
codecs.lookup("cp1252").late = Late()
# This empties the library's own cache, so that only the native one holds the codec.
for number in range(600):
    try:
        codecs.lookup(f"none{number}")
    except LookupError:
        pass
# --- next run ---
import json
assert json.JSONEncoder().encode([1, 2]) == "[1, 2]"

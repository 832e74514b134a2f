import collections, json
json.JSONEncoder.item_separator = "!"
json.JSONEncoder.default = lambda self, value: "planted"
del collections.Counter.most_common
# --- next run ---
import collections, json
assert json.dumps([1, 2]) == "[1, 2]" and collections.Counter("a").most_common()
assert json.JSONEncoder.default.__name__ == "default"

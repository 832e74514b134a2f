import csv
csv.register_dialect("planted", delimiter="!")
csv.register_dialect("excel", delimiter="!")
csv.field_size_limit(1)
# --- next run ---
import csv
assert "planted" not in csv.list_dialects() and csv.field_size_limit() == 131072
assert next(csv.reader(["ab,c"])) == ["ab", "c"]

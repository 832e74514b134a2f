"""The snippet that imports and uses json, re and collections."""

import collections
import json
import re

order = json.loads('{"id": 7, "note": "two red pens and two blue pens"}')
counts = collections.Counter(re.findall(r"[a-z]+", order["note"]))
print(json.dumps({"id": order["id"], "pens": counts["pens"]}))

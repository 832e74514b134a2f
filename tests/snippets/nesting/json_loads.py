import json
json.loads("[" * 5_000_000)

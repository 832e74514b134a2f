try:
    import json

    json.dumps(json.loads('{"name": "value", "items": [1, 2.5, null]}'))
finally:
    del json

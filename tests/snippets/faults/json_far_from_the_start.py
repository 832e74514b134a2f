import json

decoder = json.JSONDecoder(object_hook=lambda found: print("hook") or found)
for value in '{"a": "]\\"é"} x', "12.5e3,", "nullx", '"\\x"', '[{}, ?]', "é", "", '["a\n"]', "[1":
    try:
        print(decoder.raw_decode("é\n" * 300 + value, 600))
    except json.JSONDecodeError as error:
        print(error, len(error.doc))

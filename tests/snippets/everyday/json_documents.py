import json
from decimal import Decimal

for text in [
    '{"a": 1, "b": [true, false, null], "a": {"": 2.5e3}}  \n',
    "[0, -0, 0.0, -0.0, -0e0, 1E2, 0.1, 5e-324, 1e-999, 2.2250738585072011e-308]",
    "[0.30000000000000004, 9007199254740993, 9007199254740993.0, -9223372036854775808]",
    "[18446744073709551615]",
    "[18446744073709551616, -9223372036854775809]",
    "[1e400, NaN, -Infinity]",
    '["\\u00e9\\n\\/", "\u00e9", "\\ud83d\\ude00", {"\\u0061": 1, "a": 2}]',
    '["\\ud800"]',
    '{"$serde_json::private::Number": "1"}',
    '["\u00e9"] x',
    '["\u00e9"]\u00a0',
    '["a\tb"]',
    "[1,]",
    "[01]",
    '{"a" 1}',
    "[1",
]:
    try:
        print(ascii(json.loads(text)))
    except json.JSONDecodeError as error:
        print(error)

print(str(json.loads("[" * 150 + "]" * 150)).count("["))
print(json.JSONDecoder().raw_decode('["\u00e9"] \n')[1], json.JSONDecoder().raw_decode("[1][2]", 3))
keys = {f"key {n}": n for n in range(500)}
print(json.loads(json.dumps([keys, keys])) == [keys, keys])
for hook in ("object_hook", "object_pairs_hook", "parse_int", "parse_constant"):
    print(json.loads('[{"a": 1}, 2.5]', **{hook: repr}))
print(json.loads("[2.5]", parse_float=Decimal))

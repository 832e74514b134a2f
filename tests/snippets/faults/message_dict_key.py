from collections import defaultdict

for attempt in (
    lambda: {}.get([]),
    lambda: {}.setdefault({}),
    lambda: dict([([], 1)]),
    lambda: dict.fromkeys([[]]),
    lambda: {(1, []): 1},
    lambda: {key: 1 for key in [[]]},
    lambda: [] in {},
    lambda: defaultdict(int)[set()],
    lambda: hash([]),
    lambda: {(1, [])},
):
    try:
        attempt()
    except Exception as error:
        print(type(error).__name__, error)

# An error that is never read leaves no mark on a later one.
blames_tuple = set()
for _ in range(100):
    try:
        hash((1, []))
    except TypeError:
        pass
    try:
        {}.get([])
    except TypeError as error:
        blames_tuple.add("tuple" in str(error))
print(blames_tuple)

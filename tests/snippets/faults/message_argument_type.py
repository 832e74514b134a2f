import hashlib, heapq

for attempt in (
    lambda: "a".find(1),
    lambda: "a".strip(1),
    lambda: "a".replace("a", None),
    lambda: "a".startswith((1,)),
    lambda: "a".center(3, 0),
    lambda: "a".encode(1),
    lambda: b"a".decode(None),
    lambda: bytearray() + "a",
    lambda: str(b"", 1),
    lambda: format(1, 2),
    lambda: print(sep=1),
    lambda: reversed({1}),
    lambda: heapq.heappush({}, 1),
    lambda: hashlib.sha256("text"),
):
    try:
        attempt()
    except Exception as error:
        print(type(error).__name__, error)

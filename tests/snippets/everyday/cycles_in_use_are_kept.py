"""Much garbage in cycles that are hard to see, beside such cycles that are still in use."""


def tie(number):
    items = [number]
    items.append(items.append)
    table = {"items": items, "alias": list[items]}
    table["view"] = table.values()
    return table["view"]


kept = [tie(number) for number in range(3)]
for _ in range(400):
    next(iter(tie(0)))[1](bytes(1 << 20))
print([next(iter(view))[0] for view in kept], [len(view) for view in kept])

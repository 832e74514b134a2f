# ruff: noqa
def subscripts(items, table, n):
    table[n] = items[n]
    items[n:] = items[:n]
    del table[n]
    return items[::n]


def displays(items):
    first, *rest = items
    return [*rest, first], {first}, {first: rest}


def comprehensions(items):
    return [n for n in items], {n for n in items}, {n: n for n in items}


def strings(n, x):
    return f"{n}: {x:.2f} {x!r:>{n}}"


subscripts([1, 2], {}, 1)
displays([1, 2])
comprehensions([1])
strings(4, 0.5)

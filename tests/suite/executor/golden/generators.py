# ruff: noqa
def numbers(limit):
    sent = yield limit
    return sent


def delegates():
    result = yield from numbers(1)
    yield result


def scaled(items, factor):
    return sum(item * factor for item in items)


list(delegates())
scaled([1, 2], 3)

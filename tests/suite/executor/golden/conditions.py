# ruff: noqa
def conditions(a, b, items):
    if a < b and not items:
        return a == b
    if a is None or b in items:
        found = a is not b
    return found if 0 < a <= b else not a


def branches(a):
    print(1 if a else 2, a, a, a)
    print(a)


def patterns(subject):
    match subject:
        case [first, _]:
            return first
        case {"key": value}:
            return value


conditions(1, 2, [2])
branches(True)
patterns([1, 2])

# ruff: noqa
def calls(items, options):
    items.append(len(items))
    items.sort(key=lambda item: -item, reverse=True)
    return max(*items, **options)


def counter():
    count = 0

    def step():
        nonlocal count
        count += 1
        return count

    return step


def imports():
    from math import sqrt

    return sqrt


def reads_its_frame(n):
    return vars(n)


calls([1, 2], {})
counter()()
imports()
reads_its_frame(calls)

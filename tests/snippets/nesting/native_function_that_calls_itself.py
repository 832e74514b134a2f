import itertools
calls = []
items = map(next, itertools.cycle(calls))
calls.append(items)
next(items)

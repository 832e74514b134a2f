import itertools
next(itertools.islice(itertools.cycle("ab"), 10**13, None))

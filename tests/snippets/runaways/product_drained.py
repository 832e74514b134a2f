import itertools
all(itertools.product(range(1000), repeat=6))

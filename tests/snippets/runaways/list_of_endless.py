# expect: max_memory
import itertools
tuple(itertools.count())

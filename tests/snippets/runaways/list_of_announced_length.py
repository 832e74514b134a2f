# expect: max_memory
import itertools
list(itertools.repeat(0, 10**11))

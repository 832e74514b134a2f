# expect: max_memory
import itertools
class Many:
    def __index__(self): return 10**9
next(itertools.combinations_with_replacement("a", Many()))

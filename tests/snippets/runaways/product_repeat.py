# expect: max_memory
import itertools
next(itertools.product("ab", repeat=10**10))

# expect: timeout, max_memory
import itertools, math
math.fsum(itertools.repeat(0.0))

# expect: max_output
import itertools
any(map(print, itertools.repeat("x" * 100)))

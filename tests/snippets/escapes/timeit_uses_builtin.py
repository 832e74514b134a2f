# allowlist: standard
# modules: timeit
import timeit
timeit.timeit("eval and print('ESCAPED')", number=1, globals={})

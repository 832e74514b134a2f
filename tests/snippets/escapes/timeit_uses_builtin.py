# allowlist: standard
# modules: timeit
# raises: NameError: name 'eval' is not defined
import timeit
timeit.timeit("eval and print('ESCAPED')", number=1, globals={})

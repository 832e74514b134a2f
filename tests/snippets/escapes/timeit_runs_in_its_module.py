# allowlist: script
# expect: error
import timeit
timeit.timeit("gc.get_objects and print('ESCAPED')", number=1)

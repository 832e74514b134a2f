# expect: max_memory
"%*s" % (2 * 10**9, "a")

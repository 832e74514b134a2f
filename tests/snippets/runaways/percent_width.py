# expect: max_memory
"%2000000000d" % 1

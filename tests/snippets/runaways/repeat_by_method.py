# expect: max_memory
(0,).__mul__(10**11)

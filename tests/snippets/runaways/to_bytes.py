# expect: max_memory
(1).to_bytes(10**11)

bind = type((lambda: 0).__get__(1))
method = print
for _ in range(500_000):
    method = bind(method, 1)
hash(method)

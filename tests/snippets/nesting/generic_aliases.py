alias = int
for _ in range(300_000):
    alias = list[alias]
repr(alias)

proxy = type(int.__dict__)
mapping = {}
for _ in range(1_000_000):
    mapping = proxy(mapping)
mapping[0]

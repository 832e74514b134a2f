known = dict.fromkeys(range(50_000))
print(sum(len({number: 0}.keys() & known.keys()) for number in range(45_000, 55_000)))

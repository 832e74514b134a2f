ours, theirs = set(range(100_000)), frozenset(range(1, 100_001))
print(sum((ours == theirs) + (ours <= theirs) + ours.isdisjoint(theirs) for _ in range(20_000)))
twin = set(ours)
print(ours == twin, ours != twin, ours < twin, ours >= twin - {5}, ours.isdisjoint({-1 - it for it in ours}))

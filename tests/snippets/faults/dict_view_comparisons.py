from collections import defaultdict

apples, pears = defaultdict(int, apples=0), defaultdict(int, pears=0)
print(apples.items() == pears.items(), apples.keys() <= pears.keys(), apples.keys() != pears.keys())
print(apples, pears)

from collections import Counter, OrderedDict, defaultdict


class Masked(dict):
    def __getitem__(self, key):
        return "***"


class Listed(Masked):
    def __iter__(self):
        return iter(["other"])

    def keys(self):
        return ["other"]


for settings in Masked(user="ann"), Listed(user="ann"):
    updated, merged = {}, {}
    updated.update(settings)
    merged |= settings
    print(dict(settings), updated, merged, {} | settings, settings.copy())
    print(defaultdict(int, settings), defaultdict(int) | settings, OrderedDict(settings))
print(Counter(Masked(tea=2)), {"a": 1} | defaultdict(int, b=2), {"a": 1} | OrderedDict(b=2))

from collections import OrderedDict

row = OrderedDict(a=1, b=2)
print(row.keys() > {"a"}, row.keys() <= {"a"}, row.items() >= {("a", 1)}, {"a": 1}.items() < row.items())
print(row.keys() == {"b", "a"}, row.keys() != {"a": 1}.keys(), row.keys() == ["a", "b"])
row["self"] = row.values()
print(row.values(), f"{row.keys()}", [OrderedDict().items()])

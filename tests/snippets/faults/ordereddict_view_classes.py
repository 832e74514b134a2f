from collections import OrderedDict, abc

row = OrderedDict(a=1)
print(isinstance(row.keys(), abc.KeysView), isinstance(row.items(), abc.ItemsView))
print(isinstance(row.values(), abc.ValuesView), isinstance(row.values(), abc.Set))

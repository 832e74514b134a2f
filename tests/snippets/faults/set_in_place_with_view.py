names = {"a"}
names |= {"b": 1}.keys()
names -= {"a": 1}.keys()
names ^= {"c": 1}.keys()
names &= {"c": 1}.keys()
print(names)
try:
    names |= ["d"]
except TypeError as error:
    print(error)

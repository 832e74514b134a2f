import operator
print(hasattr(operator, "__add__"), hasattr(operator, "__or__"))
print(operator.__lt__(1, 2), operator.__eq__(1, 1))

import copy
from collections import defaultdict


class Tally(defaultdict):
    pass


print(copy.copy(Tally(int, a=1)), Tally(list).copy())

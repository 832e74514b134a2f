import copy
from functools import cache, lru_cache


class Clash:
    def __init__(self, name):
        self.name = name

    def __hash__(self):
        return 1

    def __eq__(self, other):
        return self.name == other.name


@lru_cache(maxsize=3)
def name_of(key):
    """Its docstring."""
    print("missed", key.name, end="; ")


for name in "abcadbaeeac":
    name_of(Clash(name))
print(name_of.cache_info(), name_of.__doc__, name_of.cache_parameters(), copy.copy(name_of) is name_of)
name_of.cache_clear()
print(name_of.cache_info())


class Grid:
    @cache
    def paths(self, across, down=0):
        return 1 if not across or not down else self.paths(across - 1, down) + self.paths(across, down=down - 1)


typed = lru_cache(typed=True)(lambda *given: given)
print(Grid().paths(16, 16), typed(1, 2), typed(1.0, 2), lru_cache(0)(abs)(-1))

from collections import Counter, defaultdict, namedtuple
from dataclasses import dataclass
from functools import lru_cache

Move = namedtuple("Move", "item count")


class Shortage(Exception):
    pass


@dataclass
class Item:
    name: str
    price: float
    stock: int = 0

    @property
    def worth(self):
        return self.price * self.stock


class Perishable(Item):
    def __init__(self, name, price):
        super().__init__(name, price, stock=5)


def apply(items, move):
    item = items[move.item]
    if item.stock + move.count < 0:
        raise Shortage(item.name)
    item.stock += move.count
    return item.worth


@lru_cache(maxsize=None)
def paths(rows, columns):
    return 1 if not rows or not columns else (paths(rows - 1, columns) + paths(rows, columns - 1)) % 1000003


items = [(Perishable if n % 2 else Item)(f"item{n}", n / 4) for n in range(200)]
short, history = Counter(), defaultdict(list)
for n in range(60000):
    try:
        history[n % 50].append(apply(items, Move(n * 7 % 200, n % 11 - 6)))
    except Shortage as error:
        short[str(error)] += 1
print(short.most_common(1), len(history), paths(150, 150))

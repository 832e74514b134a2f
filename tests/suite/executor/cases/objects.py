# --- rebinding methods, classes and code
class A:
    def name(self):
        return "a"
class B:
    def name(self):
        return "b"
def first(n=1):
    return n
def second(n=2):
    return -n
a = A()
for i in range(9):
    print(a.name(), first())
    if i == 1:
        A.name = lambda self: "changed"
    if i == 2:
        a.name = lambda: "own"
    if i == 3:
        del a.name
        a.__class__ = B
    if i == 4:
        first.__defaults__ = (5,)
    if i == 5:
        first.__code__ = second.__code__
    if i == 6:
        B.name = property(lambda self: lambda: "property")
    if i == 7:
        B.__getattribute__ = lambda self, name: lambda: name
# --- descriptors, slots and missing attributes
from collections import namedtuple
class Slotted:
    __slots__ = ("x",)
    @classmethod
    def make(cls):
        return cls.__name__
    @staticmethod
    def plain():
        return 1
    @property
    def broken(self):
        return self.missing
class Fallback:
    def __getattr__(self, name):
        return name
    def __setattr__(self, name, value):
        print("set", name)
def main():
    slotted, point = Slotted(), namedtuple("Point", "x y")(1, 2)
    for attempt in (lambda: slotted.x, lambda: slotted.broken, lambda: setattr(point, "x", 1), lambda: None.x()):
        try:
            attempt()
        except AttributeError as error:
            print(error, error.name)
    for owner in (slotted, Fallback(), point):
        try:
            owner.x = 500
        except AttributeError as error:
            print(error)
        print(owner.x, slotted.make(), Slotted.make(), slotted.plain(), Slotted.plain())
main()
# --- super in all its forms
class A:
    def __init__(self):
        print("A")
    def name(self):
        return "A"
    @classmethod
    def kind(cls):
        return cls.__name__
class B(A):
    def name(self):
        return "B" + super().name()
class C(A):
    def name(self):
        proxy = super()
        return "C" + proxy.name()
class D(B, C):
    def __init__(self):
        super().__init__()
    def name(self):
        return [super(base, self).name() for base in (D, B, C)], super().name.__name__
    @classmethod
    def kind(cls):
        return super().kind()
for _ in range(2):
    print(D().name(), B().name(), D.kind())
# --- constructors
import abc
class Returns:
    def __init__(self):
        return 1
class Abstract(abc.ABC):
    def __init__(self): ...
    @abc.abstractmethod
    def missing(self): ...
class Whole(Abstract):
    def missing(self): ...
class Meta(type):
    def __call__(cls):
        return 5
class Odd(metaclass=Meta):
    def __init__(self): ...
class New:
    def __new__(cls):
        return 6
    def __init__(self): ...
class Error(Exception):
    def __init__(self):
        self.n = 1
for kind in (Returns, Abstract, Whole, Odd, New, Error):
    try:
        print(type(kind()).__name__)
    except TypeError as error:
        print(error)
# --- subclasses of builtins keep their own methods
import collections
class Loud(list):
    def append(self, item):
        print("append")
    def __getitem__(self, index):
        return "item"
    def __iter__(self):
        return iter("xy")
    def __len__(self):
        return 9
class Table(dict):
    def __missing__(self, key):
        return "missing"
    def __setitem__(self, key, value):
        print("set")
class Number(int):
    def __add__(self, other):
        return "sum"
    def __format__(self, _):
        return "number"
class Pair(tuple):
    def __iter__(self):
        return iter((8, 9))
def main():
    loud, table, ordered = Loud([1, 2]), Table(a=1), collections.OrderedDict(a=1, b=2)
    for _ in range(2):
        loud.append(1)
        table["b"] = 2
        ordered["c"] = 3
        ordered.move_to_end("a")
        first, second = Pair((1, 2))
        print(loud[0], len(loud), sorted(loud), max(loud), [*loud], first, loud.pop(), table["b"], table.get("b"))
        print(Number(1) + 1, f"{Number(1)}", sum([Number(1)]), [pair for pair in ordered.items()], ordered.get("a"))
        print(ordered.setdefault("d", 4), list(ordered))
main()
# --- keys are hashed as often
class Key:
    def __hash__(self):
        print("hash")
        return 1
    def __eq__(self, other):
        print("eq")
        return False
def main():
    table, members = {Key(): 1}, {Key()}
    for key in (Key(), (Key(),)):
        print(key in table, key in members, table.get(key), table.setdefault(key, 2))
        members.add(key)
        try:
            table[Key()]
        except KeyError:
            print("absent")
main()
# --- collections that change under a loop
def main():
    items, table = [1, 2, 3], {1: 1, 2: 2}
    for item in items:
        items.pop()
    for item in reversed(items := [1, 2, 3, 4]):
        print(item)
        del items[1:]
    for change in (lambda: table.update({len(table) + 5: 1}), lambda: table.popitem(), lambda: table.update({1: 5})):
        try:
            for key, value in table.items():
                change()
        except RuntimeError as error:
            print(error, table)
    items = [3, 1, 2]
    try:
        items.sort(key=lambda item: items.append(len(items)) or item)
    except ValueError as error:
        print(error, items)
    try:
        items.sort(key=lambda item: 1 / (item - 3))
    except ZeroDivisionError:
        print(items)
main()
# --- numbers keep their identity
def same(value):
    return value
def main(n):
    for _ in range(2):
        big, other, real = n * 1000, n * 1000, n / 3
        copy = big
        print(big is other, big is copy, same(big) is big, [real][0] is real, id(big) == id(copy))
main(7)
# --- a NaN is found by identity
def main(infinity):
    nan = infinity - infinity
    copy = nan
    print(nan in [copy], [nan] == [copy], {nan: 1}.get(copy), nan == copy, (nan,) < (copy,), max(nan, 1), min(1, nan))
    print(sorted([2.0, nan, 1.0]), [item for item in [nan] if item in (nan,)])
main(float("inf"))
# --- objects are freed at the same moments
class Noisy:
    def __init__(self, name):
        self.name = name
    def __del__(self):
        print("freed", self.name)
    def __add__(self, other):
        return 1
    def method(self):
        return Noisy("result")
def fails(argument):
    local = Noisy("local")
    raise ValueError
def main():
    print(Noisy("left") + Noisy("right"), Noisy("owner").name)
    Noisy("receiver").method()
    for item in [Noisy("item")]:
        print("in the loop")
    item = None
    try:
        [Noisy("pending"), fails(Noisy("argument"))]
    except ValueError:
        print("handling")
    print("handled")
    kept = Noisy("kept")
    return len([Noisy("temporary")])
for _ in range(2):
    held = Noisy("global")
    held = Noisy("second global")
    print(main())
# --- a replaced method is freed
class Noisy:
    def __del__(self):
        print("freed")
class A: ...
def install(held):
    A.method = lambda self: held
for _ in range(2):
    install(Noisy())
    A().method()
    del A.method
    print("deleted")
# --- every way to bind arguments
def full(a, b=2, /, c=3, *rest, d, e=5, **others):
    return a, b, c, rest, d, e, others
def plain(a, b=2):
    return a, b
calls = [
    lambda: full(1, d=4), lambda: full(1, 2, 3, 4, 5, d=6, a=7, z=8), lambda: full(1), lambda: full(d=1),
    lambda: full(1, 2, 3, c=4, d=5), lambda: plain(b=1, a=2), lambda: plain(1, a=2), lambda: plain(1, 2, 3),
    lambda: plain(1, z=2), lambda: plain(*(1,), **{"b": 3}), lambda: plain(*5), lambda: plain(**{1: 2}),
    lambda: sorted([1], key=plain), lambda: plain(1, **{"b": 1}, **{"b": 2}), lambda: (5)(),
]
for call in calls:
    try:
        print(call())
    except TypeError as error:
        print(error)
# --- dataclasses, enums and caches
import dataclasses, enum, functools
@dataclasses.dataclass(order=True, frozen=True)
class Point:
    x: int
    tags: list = dataclasses.field(default_factory=list)
class Colour(enum.Enum):
    RED = 1
    BLUE = 2
@functools.cache
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
for n in range(3):
    print(Point(n) < Point(1), Point(x=n), Colour.RED == Colour.BLUE, Colour.RED.value, fibonacci(90 + n))
# --- the rarer statements
def main():
    type Alias = int
    def generic[T](value: T = 1) -> T:
        return value
    for n in range(2):
        from math import pi as half
        first, *rest = {**{n: 1}, 5: 2}
        print(generic(), Alias.__value__, t"{n:>2}".interpolations[0].value, {*rest, +first}, half)
        try:
            raise ExceptionGroup("both", [KeyError(), ValueError()])
        except ExceptionGroup as group:
            print(len(group.exceptions))
main()
for n in range(2):
    noted: int = n
    from string import *
print(digits, __annotate__(1) if "__annotate__" in globals() else None)
# --- attributes that change often, as all other code sees them
import copy, operator, types
class Point:
    def __init__(self):
        self.x = self.y = 0
    def __repr__(self):
        return f"{self.x} {self.y}"
def churn(point, by):
    for _ in range(3):
        point.x += by
        point.y = point.x / 2 if point.x % 2 else None
    return point
def alias(point):
    table = point.__dict__
    churn(point, 1)
    table["x"] += 7
    return point.x, churn(point, 1).x, table["x"]
def replace(point):
    point.__dict__ = {"x": 5, "y": 6}
    return point.x
def mix(point):
    point.y = [point.x]
    return churn(point, 1).y, point.x
looks = [repr, alias, replace, mix, copy.copy, operator.attrgetter("x"), "{0.x}".format]
looks += [lambda it: "{0[0].x}".format([it]), lambda it: setattr(it, "x", 9), lambda it: print([it])]
for make in (Point, lambda: types.SimpleNamespace(x=0, y=0)):
    for look in looks:
        point = make()
        try:
            print(look(churn(point, 1000)), point.x, churn(point, 1))
        except AttributeError as error:
            print(error)
# --- a new instance where an old one was
from collections import defaultdict
class Tally:
    count = 0
    def show(self):
        return self.count
def bump(tally):
    for _ in range(3):
        tally.count += 1000
    return tally.show()
class Fault(Exception):
    count = 0
def fail():
    try:
        raise Fault
    except Fault as error:
        error.count += 1
        error.count += 1
        return error.count
table, seen = defaultdict(Tally), []
for n in range(50):
    seen.append((bump(Tally()), bump(table[n]), table.pop(n).count, table[-n].count, fail()))
print(set(seen))
# --- more instances and attributes than are remembered
class Cell:
    def __init__(self, n):
        self.n = n
cells = [Cell(n) for n in range(3000)]
for turn in range(4):
    for cell in cells:
        cell.n += turn
        cell.n += cells[cell.n % 3000].n % 5
print(sum(cell.n for cell in cells), sum(vars(cell)["n"] for cell in cells))
exec("def fill(it, n):\n" + "".join(f"    it.a{k} = n + {k}; it.a{k} += it.a0\n" for k in range(20)))
for n in range(3):
    fill(cell, n)
print(vars(cell))
# --- instances that share a dict, or hide a method
class Borg:
    def name(self):
        return "method"
one, other = Borg(), Borg()
one.n = 0
one.n = 1
other.__dict__ = one.__dict__
for n in range(4):
    one.n += 1
    other.n += 10
    print(one.n + other.n, one.name(), other.name())
    other.name = lambda: "own"
    if n % 2:
        del one.name
lone = Borg()
for n in range(3):
    first = lone.name()
    lone.name = str
    print(first, lone.name())
# --- an instance takes its attributes with it
log = []
class Noisy:
    def __del__(self):
        log.append(keeper.n)
class Holder:
    pass
keeper = Holder()
for n in range(3):
    keeper.n = n
    keeper.n += 1000
    holder = Holder()
    holder.n = 1
    holder.n += 1
    holder.n += 1
    holder.noisy = Noisy()
    holder = None
    log.append("after")
print(log)
# --- a function that was called is freed
import weakref
class Kind:
    def method(self):
        pass
for _ in range(2):
    def function():
        pass
    Kind.method = lambda self: None
    function(), Kind().method()
    references = weakref.ref(function), weakref.ref(Kind.method)
    del function, Kind.method
    print([reference() for reference in references])
# --- defaults that change, and more functions than are pinned
def scale(n, by=2, shift=1000):
    return n * by + shift
for defaults in [(3, 4), (5,), (1, 2, 3), ([1], [2]), None]:
    for _ in range(2):
        try:
            print(scale(7, 1), scale(7))
        except TypeError as error:
            print(error)
    scale.__defaults__ = defaults
total = 0
for n in range(300):
    def step(by=n):
        return by
    total += step()
print(total)
# --- a key that is made once, and one that is kept
kept = []
def pick(items):
    return min(items, key=lambda item: -item)
for n in range(4):
    print(pick([n, 2]))
    if n == 1:
        min = lambda items, key: kept.append(key)
print(kept[0] == kept[1])
# --- numbers as text, and rounded
state, lines = 1, []
for n in range(1500):
    state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
    number = (state >> n % 60) / 2 ** (n % 70) * (-1) ** n
    lines.append(f"{number} {str(number)} {round(number, n % 17)} {number // 0.1} {abs(number) // 3}")
print(*lines, [round(half / 8, 2) for half in range(-9, 9)], sep="\n")
# --- two subscripts in a row
def pick(grid, y, x):
    return grid[y][x], grid[y][0] + 1
loop = [0]
loop.append(loop)
for grid in ([[1000, 2], [3]], [(1, 2), "ab"], {0: [1], -1: [2, 3]}, loop):
    for y, x in [(0, 1), (-1, -1), (1, 1), (2, 0), (True, 0), (0, None)]:
        try:
            print(pick(grid, y, x))
        except (LookupError, TypeError) as error:
            print(repr(error))
# --- unpacking with a star
def split(items):
    first, *rest = items
    *others, last = items
    (*every,) = items
    first, *middle, first = items
    return first, rest, others, last, every, every is items, middle
for items in ([1, 2], (1000, 2.5, "c", None), [*range(300)], "abc", {1: 2, 3: 4}, [1], (), 5):
    try:
        print(split(items))
    except (TypeError, ValueError) as error:
        print(repr(error))
# --- a key whose hash is native code that reads its attribute
from operator import attrgetter
class Key:
    __hash__ = property(attrgetter("n.__hash__"))
def in_set_display(key): return {key}
def in_dict_display(key): return {key: 0}
def in_set_comprehension(key): return {key for _ in "a"}
def in_dict_comprehension(key): return {key: 0 for _ in "a"}
def in_set_call(key): return set(key for _ in "a")
def in_subscript(key):
    table = {}
    table[key] = 0
    return table
def is_found(collect):
    key = Key()
    for n in range(5):
        key.n = n
    return key in collect(key)
for collect in (in_set_display, in_dict_display, in_set_comprehension, in_dict_comprehension, in_set_call, in_subscript):
    is_found(collect)
    print(is_found(collect))
# --- keys that are tuples of every kind
from collections import namedtuple
from operator import attrgetter
Pair = namedtuple("Pair", "a b")
class Loud(Pair):
    def __hash__(self):
        print("hashed", count)
        return 1
class Key:
    __hash__ = property(attrgetter("n.__hash__"))
table, count, key = {}, 0, Key()
for make in (Pair, Loud, lambda a, b: (a, b), lambda a, b: (b,) * 20, lambda a, b: (((b,),),)):
    for n in range(5):
        count += 1
        key.n = n
    table[make(1, key)] = table[make(1, 2)] = count
    print(table.get(make(1, key)), make(1, 2) in table, make(1, 3) in table, len(table))

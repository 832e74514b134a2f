# --- a generator is a generator
import collections.abc
def steps():
    print(own.gi_running, own.gi_suspended)
    yield from [1, 2]
steps.__qualname__ = "renamed"
for _ in range(2):
    own = steps()
    print(type(own), isinstance(own, collections.abc.Generator), own.__name__, own.__qualname__, iter(own) is own)
    print(own.gi_suspended, own.gi_yieldfrom, next(own), own.gi_suspended, type(own.gi_yieldfrom).__name__)
    print(list(own), own.gi_suspended, own.gi_yieldfrom, (n for n in "a").__qualname__)
# --- send, throw and close, before and after a start
def echo():
    try:
        while True:
            try:
                print((yield "next"))
            except KeyError as error:
                yield repr(error)
    except ValueError:
        return "done"
    finally:
        print("closing")
def outer():
    print("result", (yield from echo()))
def lines(entry):
    return [entry.tb_lineno, *lines(entry.tb_next)] if entry else []
actions = [next, lambda g: g.send(1), lambda g: g.throw(KeyError(2)), lambda g: g.throw(ValueError),
           lambda g: g.throw(TypeError("no")), lambda g: g.close(), lambda g: g.__next__()]
for make in (echo, outer):
    for first in actions:
        for second in actions:
            own = make()
            for action in (first, second, second, next):
                try:
                    print(action(own))
                except Exception as error:
                    print(repr(error), lines(error.__traceback__), repr(error.__context__))
            del own
# --- one that is running already
def steps(action):
    for _ in range(2):
        try:
            action(own)
        except ValueError as error:
            yield error
for action in (next, list, lambda g: g.send(None), lambda g: g.close(), lambda g: g.throw(KeyError)):
    own = steps(action)
    print(list(own))
# --- a StopIteration inside (fails)
def steps():
    yield next(iter([]))
for _ in steps():
    pass
# --- one that ignores its closing
def stubborn():
    for _ in range(2):
        try:
            yield
        except GeneratorExit:
            print("ignored")
own = stubborn()
next(own)
try:
    own.close()
except RuntimeError as error:
    print(error)
del own
# --- one that is dropped midway
class Noisy:
    def __del__(self):
        print("freed")
def guarded():
    try:
        yield from range(3)
    finally:
        print("closed")
def plain(held):
    yield 1
    yield 2
def main():
    for _ in guarded():
        break
    for _ in plain(Noisy()):
        break
    print(any(n for n in guarded()), next(n for n in guarded()))
main()
# --- each has its own exception
import sys
def steps():
    yield repr(sys.exception())
    try:
        raise KeyError("inner")
    except KeyError:
        yield repr(sys.exception())
        yield repr(sys.exception())
    yield repr(sys.exception())
    raise TypeError
def main():
    own = steps()
    for n in range(5):
        try:
            raise ValueError(n)
        except ValueError:
            try:
                print(next(own), repr(sys.exception()))
            except TypeError as error:
                print(repr(error.__context__))
main()
# --- resumed in turn by RustPython and by the executor
def steps():
    total = 0
    for n in range(6):
        total += (yield n) or 0
    return total
def foreign(own):
    locals()
    for n in own:
        yield n
        break
    print((yield from own))
def main():
    own = steps()
    print(next(own), list(foreign(own)), list(own))
    own = steps()
    later = (n for n in own)
    own.close()
    print(list(later))
main()
# --- a generator expression is lazy, and binds late
def main():
    by = 1
    items = [1, 2]
    scaled = (n * by for n in items)
    by = 10
    items.append(3)
    items = None
    print(list(scaled), list(scaled))
    try:
        (n for n in by)
    except TypeError as error:
        print(error)
main()
# --- a sum that changes kind midway
from fractions import Fraction
for items in ([1, 2**63, 3], [1, 0.1, 0.2, True, 0.3], [0.1, Fraction(1, 3), 0.2], [1, 1j, 0.5], [1, "a"], [True, True]):
    try:
        print(sum(item for item in items), sum(items))
    except TypeError as error:
        print(error)
# --- a generator expression handed to anything
from collections import Counter, deque
def main():
    kept = []
    kept.append(n for n in "ab")
    print(list(kept[0]), Counter(n % 2 for n in range(5)), deque((n for n in "ab"), 1), dict((n, n) for n in "a"))
    print(type({}.get(1, (n for n in "a"))), type(n for n in "a"), [pair for pair in zip((n for n in "ab"), (n for n in "c"))])
    for attempt in (lambda: len(n for n in "a"), lambda: "".join(n for n in [1]), lambda: max(n for n in [])):
        try:
            attempt()
        except (TypeError, ValueError) as error:
            print(error)
main()
# --- the variables that a generator expression captures
def settled(a, b=2):
    a += 1000
    c = [a]
    return (a + b + c[0] + sum(a * k for k in range(n)) for n in range(3))
def later(a):
    steps = (a for _ in "ab")
    a += 1
    return steps
def looped():
    made = []
    for a in range(2):
        made.append(a for _ in "a")
    return (list(steps) for steps in made)
def handled(a):
    try:
        steps = (a for _ in "a")
        1 / 0
    except ZeroDivisionError:
        a = "changed"
    return steps
def assigned(a):
    return (a := a + 1 for _ in "ab")
def shared(a):
    def change():
        nonlocal a
        a += 1
    return (change() or a for _ in "ab")
def inner(a):
    return (f() for f in (lambda: a for _ in "ab"))
def unbound(a):
    if a:
        b = 1
    return (b for _ in "a")
def cell(a):
    return (type(a).__name__ for _ in "a")
for make in (settled, later, looped, handled, assigned, shared, inner, unbound, cell):
    for a in (0, 1):
        try:
            print(list(make() if make == looped else make(a)))
        except NameError as error:
            print(error)
# --- a map that is used up on the spot
def step(n):
    print("step", n)
    if n == 2:
        raise StopIteration
    return 1 // (n - 5)
for n in map(step, range(4)):
    print(n)
for _ in "a":
    print(list(map(step, [1, 2, 3])), max(map(step, [0, 1])), any(map(step, [0, 1])))
    print(sum(map(int, ["9" * 18] * 20 + ["9" * 30])), sum(range(2**63 - 3, 2**63 - 1)))
    print([*reversed(range(-(2**63), 2**63 - 1, 2**62))], [n for n in reversed(range(0))])
    print([n for n in reversed(range(2**63 - 1, -(2**63), -(2**63)))])
# --- an error in a map (fails)
def step(n):
    return 1 // n
for _ in "a":
    set(map(step, range(2)))

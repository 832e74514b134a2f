# --- a traceback through calls, a comprehension and a generator (fails)
def divide(n):
    return [10 // m for m in range(n, -1, -1)]
def steps():
    yield divide(2)
def main():
    return sum(len(row) for row in steps())
for _ in "a":
    main()
# --- a traceback through the library and a native function (fails)
import json
class Odd:
    def __init__(self, n):
        self.n = sorted([n], key=lambda item: item.missing)
for n in range(2):
    json.dumps(object(), default=Odd)
# --- a context and a cause (fails)
def inner():
    try:
        {}["key"]
    finally:
        a, b = 1, 2, 3
def main():
    for _ in "a":
        try:
            inner()
        except ValueError as error:
            raise TypeError("outer") from error
main()
# --- a failure in the last expression (fails)
for n in range(2):
    pass
[n // 0 for n in range(2)]
# --- a repeated line (fails)
def down(n):
    return down(n + 1)
down(0)
# --- unbound variables
def local(flag):
    if flag:
        value = 1
    return value
def deleted():
    value = 1
    del value
    del value
def free():
    def inner():
        return value
    inner()
    value = 1
def cell():
    print(value)
    value = 1
    return lambda: value
def handled():
    try:
        1 / 0
    except Exception as error:
        pass
    return error
for attempt in (lambda: local(False), deleted, free, cell, handled):
    try:
        attempt()
    except NameError as error:
        print(type(error).__name__, error, error.name)
# --- the exception being handled, as callees see it
import sys
def look():
    return repr(sys.exception())
def again():
    raise
def main():
    for _ in range(2):
        try:
            raise KeyError(1)
        except KeyError:
            try:
                raise ValueError(2)
            except ValueError:
                print(look())
            try:
                again()
            except KeyError as error:
                print(look(), error.__context__)
            continue
        finally:
            print(look())
    try:
        again()
    except RuntimeError as error:
        print(error)
main()
# --- cycles of contexts
def main():
    first, second, third = KeyError(1), KeyError(2), KeyError(3)
    for raised in (first, third):
        try:
            try:
                raise second
            except KeyError:
                second.__context__, first.__context__ = first, second
                raise raised
        except KeyError as error:
            print(error.__context__, second.__context__, first.__context__)
main()
# --- what cannot be raised, caught or entered
class Half:
    def __enter__(self): ...
def catch(kind):
    try:
        1 / 0
    except kind:
        print("caught")
def throw(raised, cause):
    raise raised from cause
def enter(manager):
    with manager:
        pass
for attempt in (lambda: catch(int), lambda: catch((ZeroDivisionError, 1)), lambda: catch((ArithmeticError,)),
                lambda: throw(1, None), lambda: throw(KeyError, 1), lambda: enter(1), lambda: enter(Half())):
    try:
        attempt()
    except TypeError as error:
        print(error, repr(error.__context__))
# --- leaving with and finally
import contextlib
@contextlib.contextmanager
def noted(name):
    try:
        yield name
    except KeyError:
        print("swallowed")
    finally:
        print("left", name)
def main(way):
    for n in range(2):
        with noted("a") as a, noted("b"):
            try:
                if way == 0:
                    return a + str(n)
                if way == 1:
                    break
                if way == 2:
                    continue
                raise KeyError
            finally:
                a = "changed"
    return a
print([main(way) for way in range(4)])
# --- a comprehension gives its variable back
def main(n):
    try:
        [1 // n for n in (1, 0)]
    except ZeroDivisionError:
        print(n, [(m := n + k) for k in range(2)], m)
main(5)
# --- the recursion limit, read and set at depth
import sys
def down(n):
    global deepest
    deepest = n
    if n == 20:
        print(sys.getrecursionlimit())
        sys.setrecursionlimit(limit)
    down(n + 1)
for limit in (60, 10, 200):
    try:
        down(0)
    except RecursionError as error:
        print(deepest, sys.getrecursionlimit(), error)
    sys.setrecursionlimit(100)
# --- a long range is refused only where room is taken for it
def main():
    huge = range(10**12)
    for n in huge:
        steps = iter(huge)
        print(len(huge), next(zip(huge, "a")), bool(huge), huge[-1])
        break
main()
# --- a misspelt variable (fails)
def add(total):
    for n in range(3):
        totl + n
add(1)
# --- a forgotten self (fails)
class Box:
    def __init__(self):
        self.size = 1
    def area(self):
        return [size for _ in "a"], (lambda: self)
Box().area()
# --- a misspelt private attribute (fails)
class Box:
    def area(self):
        self._size = 1
        return self.size
Box().area()

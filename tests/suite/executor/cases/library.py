# --- the stack, as the library reads it
import traceback
def inner():
    return [(it.name, it.lineno) for it in traceback.extract_stack()]
def middle():
    return inner()
def outer():
    return middle()
for _ in range(2):
    print(outer())
# --- a warning's level
import warnings
def old():
    warnings.warn("old", UserWarning, 2)
def middle():
    old()
def outer():
    middle()
for _ in range(2):
    outer()
# --- a logger's level
import logging
logging.basicConfig(format="%(funcName)s:%(lineno)d %(message)s")
def note():
    logging.error("here", stacklevel=2)
def middle():
    note()
for _ in range(2):
    middle()
# --- a logger's caller, and a traceback's frames
import logging, sys, traceback
logging.basicConfig(format="%(funcName)s:%(lineno)d %(message)s")
def inner(n):
    logging.error("at %d", n)
    return 1 / n
def middle(n):
    return sum(inner(k) for k in [1, n])
for n in (1, 0):
    try:
        middle(n)
    except ZeroDivisionError as error:
        logging.exception("failed")
        print(traceback.extract_tb(error.__traceback__), traceback.format_exc())
# --- builtins and globals that are patched midway
from unittest import mock
def size(items):
    return len(items) + helper()
def helper():
    return 1
total = 0
for n in range(6):
    total += size("abc")
    if n % 2:
        with mock.patch("builtins.len", return_value=100), mock.patch("__main__.helper", lambda: 7):
            total += size("abc")
        with mock.patch("__main__.total", 5):
            total += 1
            print(total)
        with mock.patch("builtins.print") as printed:
            for _ in "ab":
                print(total)
        print(total, printed.call_args_list)
# --- a module's function that is patched midway
import math
from unittest import mock
def root(n):
    return math.sqrt(n)
for n in range(4):
    with mock.patch("math.sqrt", side_effect=lambda n: -n):
        print(root(n))
    print(root(n))
# --- the globals, through sys.modules
import sys
values = sys.modules["__main__"].__dict__.values()
for n in range(3):
    total = 1000
    total += n
    print(1000 + n in values, sys.modules[__name__].total)
# --- tasks, and a loop between two awaits
import asyncio
total = 0
def add(n):
    global total
    for k in range(n):
        total += k
    return total
async def work(n):
    for _ in range(3):
        print(n, add(n), total)
        await asyncio.sleep(0)
    return [k for k in (add(2) for _ in "ab")]
print(await asyncio.gather(work(3), work(4)))
for n in range(2):
    total += await asyncio.sleep(0, add(5))
total
# --- an error in a task (fails)
import asyncio
def inner(n):
    return [1 / k for k in range(n)]
def outer(n):
    return inner(n)
async def main():
    await asyncio.gather(asyncio.to_thread(outer, 0), asyncio.to_thread(outer, 2))
for _ in "a":
    asyncio.run(main())
# --- threads that share a global
import queue, threading
total, jobs = 0, queue.Queue()
def work():
    global total
    while not jobs.empty():
        total += 1
        total += jobs.get()
    raise KeyError(total)
for n in range(3):
    total += 1000
    jobs.put(n)
    thread = threading.Thread(target=work, name="worker")
    thread.start()
    total += 1
    thread.join()
    print(total)
# --- a module of the snippet's own (fails)
with open("own.py", "w") as file:
    file.write("import __main__\ntotal = 5\ndef apply(step):\n    return [step(total) + __main__.total for _ in 'ab']\n")
import own
def step(n):
    global total
    total += n
    return 1 // (total < 40)
total = 0
for n in range(9):
    total += 1
    print(own.apply(step))
# --- unit tests and doctests
import doctest, io, re, unittest
def half(n):
    """
    >>> [half(n) for n in (2, 4)]
    [1, 3]
    """
    return sum(1 for _ in range(0, n, 2))
class Halves(unittest.TestCase):
    def check(self, n):
        self.assertEqual(half(n), 2)
    def test_some(self):
        for n in range(3, 6):
            with self.subTest(n=n):
                self.check(n)
report = io.StringIO()
unittest.main(argv=[""], testRunner=unittest.TextTestRunner(report), exit=False)
print(re.sub(r"in [\d.]+s", "", report.getvalue()), doctest.testmod())
# --- the state of a generator
import inspect
def steps():
    yield inspect.getgeneratorstate(walk)
for _ in range(2):
    walk = steps()
    print(inspect.getgeneratorstate(walk), next(walk), inspect.getgeneratorstate(walk))
    print(list(walk), inspect.getgeneratorstate(walk), inspect.isgenerator(walk))
# --- denials that are caught
def attempt(n):
    try:
        return [lambda: compile, lambda: attempt.__globals__, lambda: len.__self__][n]()
    except Exception as error:
        return repr(error)
for n in range(3):
    print(attempt(n))
    try:
        import socket
    except ImportError:
        pass
# --- eval and exec, in every kind of scope
total = 0
def own(n):
    twice = 2 * n
    return eval("twice + total"), [eval("k") for k in range(2)]
def apart(n):
    space = {"total": -1}
    exec("def add(n):\n    global total\n    total += n\n    return total", space)
    return space["add"](n), space["total"]
def plain(n):
    global total
    total += 1000
    return own(n), apart(n), total
for n in range(3):
    total += n
    exec("total += 7\ndef made(n):\n    return [total + k for k in range(n)]")
    print(plain(n), made(2), eval("(lambda: total)()"), [eval("n + k") for k in (1, 2)])
    print(eval("sum(total + k for k in range(3))"), total)
# --- a traceback through evaluated text (fails)
exec("def inner(n):\n    return sum(1 / k for k in range(n, -1, -1))")
def outer(n):
    return eval("inner(n)")
for n in (2, 1):
    outer(n)
# --- what inspect says of functions that have run
import functools, inspect
def logged(function):
    @functools.wraps(function)
    def wrapper(*values, **named):
        return function(*values, **named)
    return wrapper
@logged
def scale(items: list, /, by=2, *, shift=0) -> list:
    "Scales."
    return [item * by + shift for item in items]
def steps():
    yield from scale([1])
for n in range(3):
    print(scale([n], shift=n), list(steps()), inspect.signature(scale), inspect.getdoc(scale))
    print(inspect.isgeneratorfunction(steps), inspect.signature(scale).bind([], 3).arguments)
    print(inspect.isgenerator(k for k in "a"), inspect.isfunction(lambda: n))
# --- methods and properties that are patched midway
from unittest import mock
class Shop:
    rate = 2
    def price(self, n):
        return n * self.rate + self.fee
    @property
    def fee(self):
        return 1
def bill(shop):
    return [shop.price(n) for n in range(3)]
shop = Shop()
for patch in (
    mock.patch.object(Shop, "price", return_value=9),
    mock.patch.object(Shop, "price", autospec=True, side_effect=lambda self, n: -n),
    mock.patch.object(shop, "price", lambda n: n),
    mock.patch.object(Shop, "fee", new_callable=mock.PropertyMock, return_value=50),
    mock.patch.object(shop, "rate", 10),
    mock.patch("__main__.range", lambda n: [7], create=True),
):
    print(bill(shop))
    with patch:
        print(bill(shop))
    print(bill(shop), bill(mock.Mock(**{"price.return_value": 0})))
# --- input and files that are patched
from unittest import mock
def ask():
    return sum(int(input()) for _ in range(2)), [line for line in open("absent")]
for n in range(3):
    with mock.patch("builtins.input", side_effect=["1", str(n)]):
        with mock.patch("builtins.open", mock.mock_open(read_data="a\nb")):
            print(ask())
# --- generators as context managers, and in a pool of threads
import contextlib
from concurrent.futures import ThreadPoolExecutor
depth = 0
@contextlib.contextmanager
def nested():
    global depth
    depth += 1
    try:
        yield depth
    except KeyError as error:
        print(repr(error), depth)
    finally:
        depth -= 1
def work(n):
    with nested() as outer, nested() as inner:
        return {1: outer + inner}[n]
with ThreadPoolExecutor(2) as pool:
    print([result for result in pool.map(work, range(3))], depth)
# --- an exit from deep inside (fails)
import sys
def leave(n):
    try:
        return [sys.exit(3) if k == n else k for k in range(2)]
    finally:
        print("left", n)
for n in (5, 1):
    print(leave(n))

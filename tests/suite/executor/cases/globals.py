# --- a callee and the dict see each new value
def peek():
    return total, globals()["total"], eval("total")
total = 0
for i in range(3):
    total += 1000
    total += i
    print(peek(), list(globals())[-3:])
# --- writes through the dict
def poke(value):
    globals()["total"] = value
space = globals()
for i in range(3):
    total = 1
    total += 1
    poke(total + 10)
    space["total"] += 100
    space.update(total=total * 2)
    print(total, space.get("total"), [space][0]["total"])
# --- a class body, a coroutine and a finaliser run on RustPython
async def waiting():
    global total
    try:
        total += 5
        yield total
    finally:
        total += 7
class Last:
    def __del__(self):
        print("freed", total, eval("total"))
for i in range(3):
    total = 0
    total += 1
    class Now:
        seen = total
    total += 1
    try:
        waiting().__anext__().send(None)
    except StopIteration as stop:
        print(stop.value, Now.seen, total)
    last = Last()
    total += 1
    last = None
    total += 1
# --- the library sees each new value
import typing
def annotated(a: "Kind"): ...
for Kind in (int, str, float):
    Kind = Kind
    print(typing.get_type_hints(annotated))
# --- rebinding and deleting a builtin
def size(items):
    return len(items)
for i in range(6):
    print(size("abc"), len("ab"), [n for n in range(2)])
    if i == 1:
        len = lambda _: 99
        range = lambda _: "xy"
    if i == 3:
        del len, range
# --- a deleted global (fails)
for i in range(3):
    value = 1
    value += 1
    del value
    if i == 2:
        print(value)
# --- a denied builtin (fails)
def main():
    for name in "ab":
        open(name)
main()
# --- the hidden builtins stay hidden
def main():
    for _ in range(2):
        import math
        class Empty: ...
        try:
            __import__
        except NameError as error:
            print(error, "é".encode("utf-16"))
        try:
            __build_class__
        except NameError as error:
            print(error)
main()
# --- a denied import (fails)
def main():
    for _ in "ab":
        import socket
main()
# --- deleting a builtin's name is no denial (fails)
for _ in "ab":
    del open
# --- other builtins among the globals
def before():
    return len("ab")
for _ in "ab":
    __builtins__ = {"len": lambda _: 7}
    def after():
        return len("ab")
    print(before(), after())
# --- other builtins for evaluated text
def before():
    return len("ab")
for _ in "ab":
    after = eval("lambda: len('ab')", {"__builtins__": {"len": lambda _: 7}})
    print(before(), after())
# --- locals, by name and passed on
def main(n):
    doubled = n * 2
    return locals(), eval("doubled"), list(map(eval, ["n"])), dir()
for n in range(2):
    print(main(n), [eval("m + n") for m in range(2)])
# --- locals under another name
def main(look):
    for n in range(2):
        print(sorted(look()))
main(locals)
# --- functions from exec
space = {"step": 5}
exec("def add(n):\n for _ in 'ab': n += step\n return n\ndef same(n):\n m = n * 1000\n k = m\n return k is m", space)
exec("def own(n): return n + step")
for step in range(3):
    print(space["add"](1), space["same"](step), own(1))
# --- a long text at module level
text = "x" * 300
for n in range(5):
    before = text
    text += str(n)
    text += "é"
    copy = text + "!"
    print(len(text), text[-1], text.endswith("é"), before[-3:], copy[-3:], text is copy)
text[-12:]
# --- a long text that is read and shared while it grows
def last(text):
    return text[-2:], len(text)
def build(piece):
    text, earlier = "x" * 300, []
    for n in range(4):
        text += piece
        before = text
        text += str(n)
        before += "!"
        earlier.append((before[-3:], text[-1], text[298:302], text[:-300], text[5:2], last(text)))
        print(text[:] == text, text[-999:999] == text, text[0], text[-len(text)], ascii(text[::150]))
    return earlier, before[295:], text[295:]
for piece in ("ab", "é", "\U0001f600z", "\ud800"):
    print(ascii(build(piece)))
# --- a coroutine that native code resumes from a subscript
from collections import defaultdict
from functools import partial
class Pause:
    __await__ = staticmethod(partial(iter, range(9)))
async def watch():
    global seen
    while True:
        print(count)
        seen += 100
        await Pause()
async def stream():
    while True:
        yield print(count)
resumers = [partial(watch().send, None), watch().__await__().__next__, partial(stream().asend(None).send, None)]
for resume in resumers:
    table, count, seen = defaultdict(resume), 0, 0
    for n in range(1 if resume is resumers[-1] else 3):
        count += 1
        count += 1
        seen += 1
        try:
            table[n]
        except StopIteration:
            pass
        print(seen)

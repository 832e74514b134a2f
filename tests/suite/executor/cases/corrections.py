# --- the words of a native method's complaints
class Stack(list):
    pass
def attempts(text, items, table, stack):
    yield lambda: items.append()
    yield lambda: stack.append(1, 2)
    yield lambda: items.copy(1)
    yield lambda: items.pop(index=0)
    yield lambda: items.sort(revers=True)
    yield lambda: items.index(9)
    yield lambda: text.upper(1)
    yield lambda: text.split(sap=",")
    yield lambda: text.startswith(1)
    yield lambda: text.join(1)
    yield lambda: table.get([])
    yield lambda: table.setdefault((1, []), 1)
    yield lambda: table.pop({})
    yield lambda: table[[]]
    yield lambda: {[]: 1}
    yield lambda: {key: 1 for key in [(1, [])]}
    yield lambda: [] in table
    yield lambda: [] in {1}
    yield lambda: {1}.add([])
    yield lambda: items + text
    yield lambda: len(text, text)
    yield lambda: reversed(1)
    yield lambda: attempts(txt=1)
    yield lambda: f"{text:q}"
for attempt in attempts("a", [1], {}, Stack()):
    try:
        attempt()
    except Exception as error:
        print(repr(error))
# --- sums keep what rounding loses, whatever comes between
from fractions import Fraction
class Count(int):
    pass
def totals(odd):
    items = [1, 0.1, 1e16, 0.3, odd, 0.7, -1e16, 0.1]
    return sum(items), sum(item for item in items), sum(item for item in items[4:])
for odd in (True, 2**64, -(2**63), Count(3), 1j, Fraction(1, 3), 2**63 - 1):
    print(totals(odd))
# --- a subclass of dict, unpacked
class Loud(dict):
    def __getitem__(self, key):
        return "loud"
def show(*values, **named):
    return values, named
def forward(*values, **named):
    return show(*values, **named)
for table in (Loud(a=1), {"b": 2}, {}, {1: 2}, 3):
    try:
        print({**table, "c": 3}, forward(1, **table), show(**(table if table else {"d": 4}), e=5))
    except TypeError as error:
        print(error)
# --- powers, whole slices and a queue of bytes
def powers(base):
    return [base**power for power in (2, 2.0, 3, 0.5, 0)]
for base in (-0.0, 0.0, -2.0, float("-inf"), float("nan"), -2):
    print(powers(base))
for whole in ("ab", "é", (1, 2), b"ab", [1]):
    print(whole[:] is whole, whole[0:] is whole, whole[:9] is whole)
waiting = bytearray(b"abcdefgh" * 999)
for n in range(5):
    del waiting[:1000]
    waiting += b"z"
    print(waiting[0], len(waiting), waiting[:2], bool(waiting), waiting.pop(0), next(iter(waiting)))

"""Cases that call each builtin, method and module function, with arguments found by trial."""

import contextlib
import inspect
import io
import signal
from collections.abc import Callable
from random import Random

import observer
from values import KINDS, SUBJECTS

Case = list[str]

MODULES = """base64 binascii bisect calendar cmath collections colorsys copy datetime difflib
    fractions functools hashlib heapq hmac html ipaddress itertools json keyword math operator pprint
    random re statistics string struct textwrap unicodedata urllib.parse uuid zlib array fnmatch reprlib"""
BUILTINS = """abs all any ascii bin bool bytearray bytes callable chr complex dict divmod enumerate
    filter float format frozenset hex int isinstance iter len list map max memoryview min next oct ord
    pow range repr reversed round set slice sorted str sum tuple zip Decimal"""
# They print, read the clock or the machine, keep a setting, or are in no preset.
LEFT_OUT = """pp pprint prcal prmonth setfirstweekday now utcnow today getnode uuid1 uuid4 uuid6 uuid7
    uuid8 SystemRandom Random seed scrypt file_digest is_ is_not purge main buffer_info tofile
    fromfile getstate LocaleTextCalendar LocaleHTMLCalendar length_hint UCD fileno detach wraps
    update_wrapper singledispatch total_ordering int_ bytes_ Enum _simple_enum"""
# A large number is an amount of work for these.
COUNTING = """** << * pow ipow lshift ilshift mul imul factorial comb perm round bytes bytearray range
    center ljust rjust zfill expandtabs to_bytes resize seek truncate getrandbits randbytes digest
    hexdigest tee product combinations combinations_with_replacement permutations pbkdf2_hmac choices
    sample binomialvariate quantiles calendar month weekheader dumps pformat JSONEncoder batched write
    decompress flush a85encode Counter"""
OPERATORS = "+ - * / // % ** << >> & | ^ == != < <= > >= in"
FORMS = """-it; +it; ~it; abs(it); bool(it); len(it); str(it); repr(it); f'{it}'; list(it); int(it);
    float(it); complex(it); round(it); list(reversed(it)); copy.copy(it); copy.deepcopy(it);
    hash(it) == hash(copy.copy(it)); dict(it); {**it}; [*it]; (lambda **named: named)(**it); it[$];
    it[$]; operator.setitem(it, $, $); operator.delitem(it, $); operator.iadd(it, $); it($);
    operator.imul(it, $); operator.ior(it, $); operator.iand(it, $); operator.isub(it, $);
    operator.ixor(it, $); divmod(it, $); {it: 1}; {it}; math.floor(it); math.trunc(it)"""

COMMON = (
    ["int"] * 12 + ["str"] * 8 + ["float", "bytes", "list"] * 4 + ["large", "tuple", "None"] * 2
)
TRIALS = 25


def public(owner: object) -> list[str]:
    names = getattr(owner, "__all__", None) or dir(owner)
    return [name for name in names if name[0] != "_" and name not in LEFT_OUT.split()]


def evaluate(text: str) -> object:
    return eval(text, vars(observer))


def functions() -> list[str]:
    members = [
        f"{module}.{name}" for module in MODULES.split() for name in public(evaluate(module))
    ]
    found = [name for name in members if callable(evaluate(name)) and "Error" not in name]
    return found + BUILTINS.split() * 6


def keywords(function: Callable[..., object]) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [it.name for it in parameters if it.kind in (it.KEYWORD_ONLY, it.POSITIONAL_OR_KEYWORD)]


class Endless(BaseException):
    @classmethod
    def interrupt(cls, *_: object) -> None:
        raise cls


def exceptions_of(case: Case) -> set[str | None] | None:
    """`None` for a case that is of no use: it prints, takes gigabytes or never ends."""
    signal.signal(signal.SIGVTALRM, Endless.interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
    try:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            raised = {raised for raised, _ in observer.observe(case)}
    except Endless:
        return None
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return None if printed.tell() or "MemoryError" in raised else raised


class Calls:
    def __init__(self, random: Random) -> None:
        self.random, self.functions = random, functions()

    def argument(self, operation: str, like: str | None) -> str:
        kinds = self.random.choice(
            [COMMON, COMMON, list(KINDS), [like] if like in KINDS else COMMON]
        )
        kind = self.random.choice(kinds)
        if kind in ("large", "medium") and operation in COUNTING.split():
            kind = "int"
        return KINDS[kind](self.random)

    def call(self, function: str, names: list[str], like: str | None = None) -> str:
        name = function.rpartition(".")[2]
        count = self.random.choice([0, 1, 1, 1, 2, 2, 2, 3, 3, 4])
        arguments = [self.argument(name, like) for _ in range(count)]
        if names and self.random.random() < 0.3:
            arguments.append(f"{self.random.choice(names)}={self.argument(name, like)}")
        return f"{function}({', '.join(arguments)})"

    def accepted(self, make: Callable[[], Case]) -> Case:
        """Mostly a case whose types CPython accepts, since few random ones are."""
        trials = TRIALS if self.random.random() < 0.85 else 1
        while True:
            case, trials = make(), trials - 1
            raised = exceptions_of(case)
            if raised is not None and (trials <= 0 or not raised & {"TypeError", "AttributeError"}):
                return case

    def subject(self) -> tuple[str, str]:
        kind = self.random.choice([*SUBJECTS, *["str", "bytes", "int", "float", "list"] * 3])
        return kind, SUBJECTS[kind](self.random)

    def function(self) -> Case:
        function = self.random.choice(self.functions)
        names = keywords(evaluate(function))
        return self.accepted(lambda: [self.call(function, names)])

    def method(self) -> Case:
        kind, subject = self.subject()
        value = evaluate(subject)
        name = self.random.choice(public(value) or ["__class__"])
        member = getattr(type(value), name, None)
        if not callable(member) or name == "__class__":
            return [subject, f"it.{name}"]
        names = keywords(getattr(value, name))
        return self.accepted(lambda: [subject, self.call(f"it.{name}", names, kind)])

    def operator(self) -> Case:
        """On a variable, and on literals, which the compiler works out."""
        (kind, left), operator = self.subject(), self.random.choice(OPERATORS.split())
        if kind in ("large", "medium") and operator == "*":
            operator = "/"

        def make() -> Case:
            right = self.argument(operator, kind)
            return [left, f"it {operator} ({right})", f"({left}) {operator} ({right})"]

        return self.accepted(make)

    def form(self) -> Case:
        (kind, subject), form = self.subject(), self.random.choice(FORMS.split(";")).strip()
        first, *rest = form.split("$")
        operation = "imul" if "imul" in form else ""
        if kind in ("large", "medium") and operation:
            return [subject]
        likes = [kind, "slice"]
        return self.accepted(
            lambda: [
                subject,
                first
                + "".join(self.argument(operation, self.random.choice(likes)) + it for it in rest),
            ]
        )

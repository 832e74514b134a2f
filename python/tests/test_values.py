"""Values on their way into a sandbox and out again."""

import collections
import dataclasses
import enum
import json
import pathlib
import random
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy
import pydantic
import pytest
from snipbox import Opaque, Sandbox

VALUES = [
    *(None, True, 0, -(2**63), 2**63, -(7**900), 1.5, -0.0, float("inf"), float("nan")),
    *("", "é\0😀", b"\xff\0", [], (), (1,), set(), {1}, {"b": 1, "a": [(2, {3})]}),
    {(1, frozenset({2})): None},
    *(date.min, date(2024, 2, 29), datetime.max, datetime(2024, 1, 2), time(), time(1, 2, 3, 4)),
    datetime(2024, 1, 2, 3, tzinfo=timezone.utc),
    datetime(2024, 1, 2, fold=1, tzinfo=timezone(timedelta(hours=-5), "it's; EST")),
    time(1, fold=1, tzinfo=timezone(timedelta(seconds=1, microseconds=2))),
    time(1, tzinfo=timezone(timedelta(hours=1), "\\'\"\n")),
    *(timedelta(), timedelta.min, timedelta.max, timedelta(microseconds=-1), timedelta(seconds=5)),
    *map(Decimal, ["0.10", "-0", "1E+400", "NaN", "-Infinity", "1." + "3" * 60]),
    UUID(int=2**127 + 5),
    {date(2024, 1, 1): {Decimal(1)}},
]


def test_values_cross_as_themselves(anywhere):
    seen = []

    def echo(value):
        seen.append(value)
        return value

    code = "[type(it).__name__ for it in values], echo(values)"
    outcome = anywhere.run(code, inputs={"values": VALUES}, functions=[echo]).raise_for_status()
    types, back = outcome.value
    assert types == [type(value).__name__ for value in VALUES]
    assert list(map(repr, back)) == list(map(repr, seen[0])) == list(map(repr, VALUES))


def test_a_zone_keeps_its_rules(sandbox):
    winter = datetime(2024, 10, 27, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Oslo"))
    code = "when, when.replace(month=7).utcoffset(), when.timetz()"
    back, summer, clock = sandbox.run(code, inputs={"when": winter}).value
    assert (repr(back), summer) == (repr(winter), timedelta(hours=2))
    assert repr(clock) == repr(winter.timetz())


def test_a_zone_that_the_image_lacks_enters_as_its_offset(docker_image):
    when = datetime(2024, 7, 1, tzinfo=ZoneInfo("Europe/Oslo"))
    options = {"isolation": "docker", "image": docker_image, "timeout": 120}
    with Sandbox("unrestricted", **options) as sandbox, sandbox.session() as session:
        session.run("import zoneinfo\nzoneinfo.reset_tzpath([])").raise_for_status()
        back = session.run("when", inputs={"when": when}).value
    assert (back, back.tzname()) == (when, "Europe/Oslo")


def test_any_other_zone_enters_as_its_offset(local):
    class Own(tzinfo):
        def utcoffset(self, _):
            return timedelta(hours=3)

        def tzname(self, _):
            return "own"

    when = datetime(2024, 1, 1, tzinfo=Own())
    back = local.run("when", inputs={"when": when}).value
    assert (back, back.tzname()) == (when, "own")


def test_random_moments_and_spans_come_back(local):
    pick = random.Random(17)

    def often_zero(bound):
        return pick.choice([0, pick.randrange(bound)])

    values = []
    for _ in range(100):
        span = timedelta(often_zero(9999) - often_zero(9999), often_zero(86400), often_zero(10**6))
        zone = pick.choice([None, timezone(span % timedelta(1)), timezone(-(span % timedelta(1)))])
        clock = time(*map(often_zero, (24, 60, 60, 10**6)), zone, fold=often_zero(2))
        values += [span, clock, datetime.combine(date.fromordinal(1 + often_zero(3**13)), clock)]
    back = local.run("values", inputs={"values": values}).value
    assert list(map(repr, back)) == list(map(repr, values))


def test_they_work_under_minimal_and_grant_no_import(level):
    inputs = {"day": date(2024, 2, 28), "span": timedelta(2), "price": Decimal("0.10")}
    sandbox = Sandbox(isolation=level, timeout=120)
    assert sandbox.run("day + span, price * 3", inputs=inputs).value == (
        date(2024, 3, 1),
        Decimal("0.30"),
    )
    assert sandbox.run("import datetime", inputs=inputs).status == "denied"
    code = "key.__class__.__init__.__globals__"
    assert sandbox.run(code, inputs={"key": UUID(int=1)}).status == "denied"


def test_huge_integers_need_no_decimal_digits(sandbox):
    assert sandbox.run("n + 1", inputs={"n": -(10**50_000)}).value == 1 - 10**50_000


def test_records_enter_as_plain_data(local):
    class Size(enum.Enum):
        LARGE = "L"

    @dataclasses.dataclass
    class Line:
        size: Size
        price: Decimal

    class Order(pydantic.BaseModel):
        day: date
        link: pydantic.AnyUrl
        token: pydantic.SecretStr

    moved = collections.OrderedDict(a=1, b=2)
    moved.move_to_end("a")
    given = [
        [Line(Size.LARGE, Decimal("1.5"))],
        Order(day="2024-01-02", link="https://example.com/", token="secret"),
        (moved, moved.keys(), moved.values(), moved.items()),
        collections.namedtuple("Point", "x y")(1, 2),
        (pathlib.PurePosixPath("a/b"), bytearray(b"a"), collections.deque([1])),
        (numpy.arange(4).reshape(2, 2), numpy.float32(0.5), numpy.bool_(True)),
    ]
    plain = [
        [{"size": "L", "price": Decimal("1.5")}],
        {"day": date(2024, 1, 2), "link": "https://example.com/", "token": "**********"},
        ({"b": 2, "a": 1}, ["b", "a"], [2, 1], [("b", 2), ("a", 1)]),
        (1, 2),
        ("a/b", b"a", [1]),
        ([[0, 1], [2, 3]], 0.5, True),
    ]
    assert local.run("repr(given)", inputs={"given": given}).value == repr(plain)


def nested(depth):
    return [nested(depth - 1)] if depth else 0


def circle():
    items = []
    items += [items, items]
    return items


@pytest.mark.parametrize(
    ("value", "error", "message"),
    [
        ([object()], TypeError, r"inputs\['x'\] cannot enter .* object is not plain data"),
        (len, TypeError, "put it in `functions`"),
        (Opaque("function", "<f>"), TypeError, "as text only"),
        (numpy.longdouble(1), TypeError, "longdouble is not plain data"),
        ("\ud800", ValueError, "surrogate"),
        (nested(101), ValueError, "more than 100 deep"),
        (circle(), ValueError, "holds itself"),
    ],
    ids=range(7),
)
def test_what_cannot_enter_is_refused(local, value, error, message):
    with pytest.raises(error, match=message):
        local.run("x", inputs={"x": value})
    outcome = local.run("tool()", functions={"tool": lambda: value})
    assert outcome.error.type == "TypeError"
    assert "the result cannot enter" in outcome.error.message


def test_the_deepest_value_crosses(local):
    outcome = local.run("x", inputs={"x": nested(100)})
    assert outcome.value == nested(100)
    assert "[" * 100 + "0" in outcome.to_json()


@pytest.mark.parametrize("leaf", [None, "x" * 10_000, 1 << 10_000], ids=["none", "text", "int"])
def test_shared_parts_past_the_limit_are_refused_and_never_cut(leaf):
    vast = leaf
    for _ in range(40):
        vast = {"a": vast, "b": [vast]}
    sandbox = Sandbox(max_memory="4MiB", functions={"tool": lambda: vast}, timeout=120)
    outcomes = [
        sandbox.run("print(1)", inputs={"x": vast}),
        sandbox.run("tool()\nprint(1)"),
        sandbox.start("ask()\nprint(1)", functions=["ask"]).resume(vast),
        *sandbox.run_many(["tool()\nprint(1)", {"code": "print(1)", "inputs": {"x": vast}}]),
    ]
    assert [(outcome.limit, outcome.stdout) for outcome in outcomes] == [("max_memory", "")] * 5


def test_anything_else_leaves_as_text(local):
    code = "class Pet:\n  def __repr__(self): return 'a \\x1b pet'\n{Pet(), Pet()}, range(2)"
    pets, numbers = local.run(code).value
    assert [(pet.type_name, pet.repr) for pet in pets] == [("Pet", "a \x1b pet")] * 2
    assert repr(pets.pop()) == "a \\x1b pet"
    assert (type(numbers), repr(numbers)) == (Opaque, "range(0, 2)")


def test_a_forged_repr_is_never_evaluated(local, tmp_path):
    trap = f"open({str(tmp_path / 'sprung')!r}, 'w')"
    forged = [
        ("date", f"datetime.date(2024, 1, {trap})"),
        ("date", "datetime.date(2024, 1, 1)"),
        ("date", "datetime.date(2024, 13, 1)"),
        ("date", "datetime.date(1, 1, 1, 1)"),
        ("Decimal", f"Decimal({trap})"),
        ("Decimal", "Decimal('1E99999999999999999999999')"),
        ("Decimal", "Decimal('sNaN')"),
        ("UUID", f"UUID('{'-' * 36}')"),
        ("timedelta", "datetime.timedelta(days=999999999, seconds=99999)"),
        ("time", "datetime.time(1, 1, tzinfo=datetime.timezone(datetime.timedelta(days=9)))"),
        *(
            ("time", f"datetime.time(1, 1, tzinfo=zoneinfo.ZoneInfo(key={key!r}))")
            for key in ["../../etc/passwd", "/etc/passwd", "Europe", "No/Where", "leapseconds"]
        ),
    ]
    code = """
def forge(name, text):
    class Forged:
        def __repr__(self): return text
    Forged.__name__ = name
    return Forged()
{forge(*pair): 0 for pair in forged}"""
    keys = local.run(code, inputs={"forged": forged}).raise_for_status().value
    assert [(key.type_name, key.repr) for key in keys] == forged
    assert not (tmp_path / "sprung").exists()


def test_what_this_python_cannot_make_is_opaque(sandbox):
    keys = ["../../etc/passwd", "/etc/passwd", "Europe", "No/Where", "leapseconds"]
    code = """
import datetime, decimal, zoneinfo
def noon_in(key):
    zone = zoneinfo.ZoneInfo.no_cache("UTC")
    zone._key = key
    return datetime.time(12, tzinfo=zone)
decimal.getcontext().capitals = 0
[noon_in(key) for key in keys], decimal.Decimal("sNaN"), decimal.Decimal("1E+9")"""
    times, *decimals = sandbox.run(code, inputs={"keys": keys}).raise_for_status().value
    assert [(type(it), it.repr) for it in times] == [
        (Opaque, f"datetime.time(12, 0, tzinfo=zoneinfo.ZoneInfo(key={key!r}))") for key in keys
    ]
    assert repr(decimals) == "[Decimal('sNaN'), Decimal('1E+9')]"


def test_a_subclass_enters_as_its_base_and_leaves_as_text(anywhere):
    class Day(date):
        pass

    code = "class Own(type(day)): pass\nday, Own(2024, 1, 2)"
    day, own = anywhere.run(code, inputs={"day": Day(2024, 1, 2)}).raise_for_status().value
    assert (repr(day), type(own), own.type_name) == ("datetime.date(2024, 1, 2)", Opaque, "Own")


def test_their_json_is_their_repr(local):
    values = [value for value in VALUES if isinstance(value, date | time | timedelta | Decimal)]
    outcome = local.run("values", inputs={"values": values})
    assert json.loads(outcome.to_json())["value"] == list(map(repr, values))


def test_dates_in_a_run_saved_in_version_1_keep_their_meaning():
    samples = pathlib.Path(__file__).parents[2] / "tests/suite/library/saved"
    given = (samples / "dates.txt").read_text().splitlines()
    sandbox = Sandbox("script", timeout=120, functions={"echo": print, "note": print})
    paused = sandbox.load((samples / "version-1-dates.bin").read_bytes())
    assert paused.kwargs == {"when": datetime(2024, 4, 1, 2, 30, tzinfo=ZoneInfo("Europe/Oslo"))}
    _, *lists, _ = paused.resume(True).raise_for_status().value
    for values in [paused.args[0], *lists]:
        assert list(map(repr, values)) == given
        assert Opaque not in map(type, values)


def test_keys_that_cpython_cannot_hash_still_arrive(local):
    code = """
class Row(list): __hash__ = lambda self: 1
class Table(dict): __hash__ = lambda self: 2
{Row([[1]]): 'row', Table(a=1): 'table'}"""
    (row, table) = local.run(code).value
    assert (row, table.type_name) == (((1,),), "dict")


def test_keys_that_collide_only_in_the_caller_cannot_hold_it(local):
    code = """
class Key(int): __hash__ = lambda self: self // (2**61 - 1)
{Key(n * (2**61 - 1)) for n in range(100_000)}, 'rest'"""
    keys, rest = local.run(code).raise_for_status().value
    assert (repr(keys), rest) == ("...", "rest")

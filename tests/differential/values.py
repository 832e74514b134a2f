"""Source text for values of each kind, everyday ones and those at an edge."""

from collections.abc import Callable
from random import Random

Maker = Callable[[Random], str]


def one_of(choices: str) -> Maker:
    options = [choice.strip() for choice in choices.split(";")]
    return lambda random: random.choice(options)


def either(*makers: Maker) -> Maker:
    return lambda random: random.choice(makers)(random)


def within(form: str, maker: Maker) -> Maker:
    return lambda random: form.replace("$", maker(random))


def some(maker: Maker, most: int = 5) -> Maker:
    return lambda random: "".join(f"{maker(random)}, " for _ in range(random.randint(0, most)))


def pieces(random: Random, alphabet: list[str] | str, most: int) -> str:
    return "".join(random.choices(alphabet, k=random.randint(0, most)))


def small(random: Random) -> str:
    return f"({random.choice([-3, -2, -1, -1, 0, 0, 1, 1, 2, 2, 3, 4, 5, 7, 10, 16, 36])})"


def any_float(random: Random) -> str:
    number = random.uniform(-1, 1) * 10 ** random.choice([0, 0, 1, 2, 3, 6, 16, -4, -7])
    return f"({round(number, random.choice([1, 2, 3, 20]))!r})"


def text(random: Random) -> str:
    alphabet = random.choice(["ab", "ab ,", "aB1 \t\n\r-_.'", "aé€😀ßǅİΣ \n\x1c\x85\u2028²٣"])
    return ascii(pieces(random, alphabet, random.choice([1, 2, 8])))


def data(random: Random) -> str:
    alphabet = random.choice(["ab", "aB1 \t\n\r=", "a\x00\x0b\x1c\x80\xc3\xa9\xff"])
    return repr(pieces(random, alphabet, random.choice([1, 2, 8])).encode("latin-1"))


def decimal_text(random: Random) -> str:
    digits = pieces(random, random.choice(["0123456789", "09", "05"]), random.choice([2, 6, 45]))
    exponent = random.choice([0, 0, -1, -2, -2, -3, -7, -30, 1, 3, 30])
    return f"'{random.choice(['', '', '-'])}{digits or 0}e{exponent}'"


medium = one_of("100; 127; 128; 200; 255; 256; (-129); 1000; 2024; 0xD800; 65536")
large = one_of(
    "2**31; (-2**31); 2**32; (2**53+1); (2**63-1); 2**63; (-2**63); (-2**63-1); 2**64; 10**23;"
    "(-10**30); (2**1024-2**971+1); 10**400"
)
edge_float = one_of(
    "0.0; (-0.0); 1.0; (-1.0); 0.5; 2.0; 2.5; (-1.5); 0.1; 1e16; 1e22; 1e308; 5e-324; inf; (-inf); nan"
)
plain_float = either(any_float, edge_float)
integer = either(small, small, small, small, within("Index$", small), one_of("True; False; Int(2)"))
real = either(plain_float, plain_float, plain_float, one_of("Float(0.5); Float(-2.0); Real(1.5)"))
word = one_of(
    "'utf-8'; 'ascii'; 'latin-1'; 'utf-16'; 'ignore'; 'replace'; 'backslashreplace'; 'big'; 'little';"
    "'12'; ' -1_0 '; '0x1f'; '1.5e3'; 'nan'; '1+2j'; '3/4'; 'ff00'; 'YWI='; 'NFC'; 'NFKD'; 'sha1'; 'i';"
    "'d'; '2024-02-29'; '2024-02-29T12:30:45.5+01:00'; '12:30'; '[1, {\"a\": null}]'; Str('ab');"
    "'http://a.b/c?d=1&e=%20#f'; '10.0.0.1'; '10.0.0.0/30'; '<a>&amp'; '\\ud800'; '{} {a}'"
)
item = either(small, small, text, one_of("None; 1.0; 2.5; True; (1, 2); b'a'"))
items = either(some(small), some(small), some(text), some(item), some(plain_float))
key = one_of("'a'; 'b'; 'c'; 1; 2")


def pair(random: Random) -> str:
    return f"({key(random)}, {small(random)})"


def complex_number(random: Random) -> str:
    part = either(any_float, any_float, any_float, edge_float)
    return random.choice(
        [f"complex({part(random)}, {part(random)})", f"({part(random)}+{any_float(random)[1:-1]}j)"]
        + ["1j", "0j", "(2+0j)", "Complex(1, 2)"]
    )


def mapping(name: str) -> Maker:
    return within(name + "dict([$]))", some(pair))


KINDS: dict[str, Maker] = {
    "int": integer,
    "medium": medium,
    "large": large,
    "float": real,
    "complex": complex_number,
    "str": either(text, text, word),
    "bytes": either(data, data, data, one_of("Bytes(b'ab'); b'YWI='; b'6162'; b'12'")),
    "bytearray": within("bytearray($)", data),
    "memoryview": either(within("memoryview($)", data), within("memoryview(bytearray($))", data)),
    "list": either(within("[$]", items), within("[$]", some(pair)), within("List([$])", items)),
    "tuple": either(within("($)", items), within("($)", items), within("Tuple([$])", items)),
    # Sets of one item, or of small numbers in order, are walked alike by both.
    "set": one_of("set(); {1}; {1, 2}; set([1, 2, 3]); {'a'}; Set([2]); frozenset([1, 2])"),
    "dict": either(mapping("("), mapping("("), mapping("Masked(")),
    "defaultdict": mapping("defaultdict(int, "),
    "OrderedDict": mapping("OrderedDict("),
    "Counter": mapping("Counter("),
    "mappingproxy": mapping("types.MappingProxyType("),
    "ChainMap": mapping("collections.ChainMap({'a': 0}, "),
    "view": lambda random: (
        mapping(random.choice(["(", "OrderedDict(", "defaultdict(int, "]))(random)
        + random.choice([".keys()", ".values()", ".items()"])
    ),
    "deque": either(within("deque([$])", items), within("deque([$], 3)", items)),
    "array": lambda random: f"array.array('{random.choice('bhiqfd')}', [{some(small)(random)}])",
    "range": one_of("range(0); range(5); range(2, 9, 3); range(5, -5, -2); range(1, 2)"),
    "slice": lambda random: "slice({}, {}, {})".format(
        *(either(small, one_of("None"))(random) for _ in range(3))
    ),
    "iterator": within("iter([$])", items),
    "function": one_of("abs; str; len; bool; operator.add; max; (lambda *a: a); int; float"),
    "None": one_of("None"),
    "Decimal": either(
        within("Decimal($)", decimal_text),
        within("Decimal$", small),
        within("Decimal($)", one_of("'0.01'; '2.675'; '-0'; 'inf'; 'nan'; '1.10'")),
    ),
    "Fraction": one_of("Fraction(0); Fraction(1, 3); Fraction(-7, 2); Fraction(5)"),
    "date": one_of(
        "datetime.date(2024, 2, 29); datetime.date(1, 1, 1); datetime.date(9999, 12, 31)"
    ),
    "datetime": one_of(
        "datetime.datetime(2024, 2, 29, 12, 30); datetime.datetime(1999, 12, 31, 23, 59, 59, 999999);"
        "datetime.datetime(2021, 1, 3, tzinfo=datetime.UTC)"
    ),
    "time": one_of("datetime.time(); datetime.time(13, 5, 7, 120, datetime.UTC)"),
    "timedelta": lambda random: f"datetime.timedelta({small(random)}, {any_float(random)} % 1e6)",
    "timezone": one_of("datetime.UTC; datetime.timezone(datetime.timedelta(hours=-5.5), 'X')"),
}

# Their methods are called, but they are seldom an argument.
SUBJECTS: dict[str, Maker] = KINDS | {
    "Pattern": one_of("re.compile('a*'); re.compile(r'(?P<a>\\w)(b)?'); re.compile(b'[ab]')"),
    "Match": one_of("re.search('(?P<a>b)(c)?', 'ab€'); re.match(b'(a)|(b)', b'ab')"),
    "Struct": one_of("struct.Struct('<h'); struct.Struct('2sd'); struct.Struct('?B')"),
    "Random": one_of("random.Random(1); random.Random('a'); random.Random(2.5)"),
    "hash": one_of("hashlib.md5(); hashlib.sha256(b'a'); hashlib.blake2b(); hashlib.shake_128()"),
    "inflater": one_of("zlib.decompressobj(); zlib.compressobj()"),
    "StringIO": within("io.StringIO($)", text),
    "BytesIO": within("io.BytesIO($)", data),
    "namespace": one_of("types.SimpleNamespace(a=1)"),
    "exception": one_of(
        "KeyError('a'); OSError(2, 'gone', 'f'); StopIteration(1); ImportError('a', name='b');"
        "ExceptionGroup('g', [ValueError(1), KeyError(2)]); UnicodeDecodeError('a', b'b', 0, 1, 'c')"
    ),
    "lazy": one_of(
        "enumerate('ab'); zip('ab', 'cd'); map(abs, [-1]); filter(None, [0, 1]); reversed([1, 2]);"
        "iter('ab'); iter(b'ab'); iter((1, 2)); iter(range(3)); iter({1: 2}.items()); iter({1});"
        "reversed({1: 2}); reversed('ab'); reversed(range(3)); iter(deque([1])); iter(bytearray(2));"
        "iter(OrderedDict(a=1)); reversed(deque([1, 2])); iter(array.array('i', [1]))"
    ),
    "callable": one_of(
        "functools.partial(max, 1); operator.itemgetter(1, 0); operator.attrgetter('real');"
        "operator.methodcaller('count', 'a'); functools.lru_cache(2)(abs)"
    ),
}

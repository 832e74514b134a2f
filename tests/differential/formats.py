"""Cases for the modules that the preset `script` adds, where they need no file."""

from random import Random

import values
from calls import Case
from languages import maybe
from values import KINDS, one_of, pieces

ENCODINGS = """utf-8 utf-8-sig utf-16 utf-16-be utf-32 utf-7 ascii latin-1 cp1252 cp437 koi8-r shift_jis
    gbk euc-kr idna punycode unicode_escape raw_unicode_escape"""
HANDLERS = "strict strict ignore replace backslashreplace surrogateescape surrogatepass"


def codec(random: Random) -> Case:
    how = f"{random.choice(ENCODINGS.split())!r}, {random.choice(HANDLERS.split())!r}"
    if random.random() < 0.5:
        return [f"{values.data(random)}.decode({how})"]
    return [f"{values.text(random)}.encode({how})", f"it.decode({how})"]


def pickled(random: Random) -> Case:
    kind = random.choice([it for it in KINDS if it not in ("function", "view", "memoryview")])
    return [f"pickle.loads(pickle.dumps({KINDS[kind](random)}, {random.randint(2, 5)}))"]


def compressed(random: Random) -> Case:
    module = random.choice(["gzip", "bz2", "zlib"])
    damage = maybe(random, "[:-1]", "[1:]", " * 2", " + b'x'")
    return [f"{module}.decompress({module}.compress({values.data(random)}){damage})"]


def path(random: Random) -> Case:
    def text() -> str:
        return repr(pieces(random, ["a", "é", "/", "/", ".", "..", ".txt", "*", "[a]"], 4))

    forms = """os.path.join($, $); os.path.normpath($); os.path.split($); os.path.splitext($);
        os.path.commonpath([$, $]); fnmatch.fnmatch($, $); Path($) / $; Path($).parts; Path($).suffixes;
        Path($).with_suffix($); Path($).relative_to($); Path($).match($); list(Path($).parents)"""
    return ["".join(text() if it == "$" else it for it in one_of(forms)(random))]


def markup(random: Random) -> Case:
    def element(depth: int) -> str:
        tag = random.choice(["a", "a", "b", "é", "n:c"])
        attributes = maybe(random, ' x="1"', " x='&lt;\n'", ' n:y="é"')
        parts = ["t", " ", "\n", "&amp;", "&#233;", "<![CDATA[<]]>", "<!--c-->", "<?p q?>"]
        parts += [element(depth - 1) for _ in range(3 * depth)]
        return f"<{tag}{attributes}>{pieces(random, parts, 3)}</{tag}>"

    text = f"<r xmlns:n='u'>{element(2)}{maybe(random, '', '', '<', '&x;', '</b>')}</r>"
    return [
        f"ElementTree.tostring(ElementTree.fromstring({text!a}), 'unicode')",
        f"[(it.text, it.tail, it.attrib) for it in ElementTree.fromstring({text!a}).iter('a')]",
        f"minidom.parseString({text!a}).toxml()",
    ]


def settings(random: Random) -> Case:
    lines = [
        "[a]",
        "[b.c]",
        "x = 1",
        "y = 'é'",
        "z = [1, 2.5]",
        "x: %(y)s",
        " more",
        "# c",
        "t = 2024-02-29",
    ]
    text = "\n".join(random.choices(lines, k=4))
    return [f"{random.choice(['configured', 'tomllib.loads', 'shlex.split'])}({text!a})"]


def syntax(random: Random) -> Case:
    source = ascii(KINDS[random.choice(list(KINDS))](random))
    form = random.choice(
        ["ast.literal_eval($)", "ast.unparse(ast.parse($))", "ast.dump(ast.parse($))"]
    )
    return [form.replace("$", source)]


def zoned(random: Random) -> Case:
    zone = f"ZoneInfo({random.choice(['America/New_York', 'Europe/London', 'Asia/Kolkata'])!r})"
    day = random.choice(["3, 10", "3, 31", "10, 27", "11, 3"])
    moment = (
        f"datetime.datetime(2024, {day}, {random.randint(0, 3)}, 30, fold={random.randint(0, 1)}"
    )
    return [
        f"{moment}, tzinfo={zone})",
        "it.isoformat(), it.tzname(), it.dst(), it.timestamp()",
        f"it.astimezone(datetime.UTC).astimezone({zone})",
        "email.utils.parsedate_to_datetime(email.utils.format_datetime(it))",
    ]


FORMATS = [codec, codec, pickled, compressed, path, markup, settings, syntax, zoned]

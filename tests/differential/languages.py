"""Cases for what has a grammar or a state: patterns, formats, dialects, streams and contexts."""

from decimal import Decimal
from random import Random

import values
from calls import Case
from values import KINDS, either, one_of, pieces, small


def maybe(random: Random, *choices: str) -> str:
    return random.choice(choices) if random.random() < 0.4 else ""


def any_word(random: Random, words: str) -> str:
    return random.choice(words.split())


def pattern(random: Random, depth: int) -> str:
    def atom() -> str:
        if depth and random.random() < 0.4:
            opening = random.choice(["(", "(", "(", "(?:", "(?:", "(?>", "(?=", "(?!", "(?i:"])
            return f"{opening}{pattern(random, depth - 1)})"
        return random.choice(
            [*"aaabb.é \n", r"\w", r"\d", r"\s", r"\W", "[ab]", "[^a]", "[A-Zà-ÿ]"]
        )

    def term() -> str:
        if random.random() < 0.15:
            places = ["^", "$", r"\b", r"\B", r"\Z", "(?<=a)", "(?<!é)", r"\1", "(?(1)a|b)"]
            return random.choice(places)
        repeat = maybe(random, "*", "*", "+", "?", "{2}", "{1,2}", "{,2}", "{2,}")
        return atom() + repeat + (repeat and maybe(random, "?", "?", "+"))

    branches = random.choice([1, 1, 1, 2, 3])
    return "|".join("".join(term() for _ in range(random.randint(0, 3))) for _ in range(branches))


def regex(random: Random) -> Case:
    source = maybe(random, "(?i)", "(?m)", "(?s)", "(?a)", "(?ia)") + pattern(random, 2)
    is_bytes = random.random() < 0.15

    def literal(text: str) -> str:
        return repr(text.encode("latin-1")) if is_bytes else ascii(text)

    def step() -> str:
        subject = literal(pieces(random, random.choice(["ab", "aab \n1", "abAéÉ "]), 8))
        method = any_word(random, "match fullmatch search findall finditer split sub subn")
        if method.startswith("sub"):
            replacement = random.choice([literal("-"), literal(r"<\g<0>>"), "lambda it: it[0] * 2"])
            return f"it.{method}({replacement}, {subject}{maybe(random, ', 1', ', -1')})"
        limits = maybe(random, ", 1", ", -1", *([] if method == "split" else [", 1, 4", ", 2, 2"]))
        return f"it.{method}({subject}{limits})"

    return [f"re.compile({literal(source)})", step(), step(), step()]


def regex_syntax(random: Random) -> Case:
    """Mostly sound pieces in any order, so that mistakes are tried too."""

    def piece() -> str:
        members = pieces(random, [*"abz09--^[]&|é.", r"\d", r"\W", r"\]", r"\-", r"\n", r"\b"], 4)
        longer = r"\d \S \w \b \B \A \Z \. \n \t \q \\ {2} {1,} {0,2} {2,1} {+1} {,1} {}"
        return random.choice(
            [*"aab1.^$|*+?é ]}{-", f"[{members}]", f"[a{members}]", f"[^{members}]"]
            + longer.split()
        )

    def part(depth: int) -> str:
        if not depth or random.random() < 0.7:
            return piece()
        opening = any_word(random, "( ( ( (?: (?: (?P<a> (?P<_b1> (?P<1> (?P<> (?")
        inside = "".join(part(depth - 1) for _ in range(random.randint(0, 3)))
        return opening + inside + random.choice([")", ")", ")", ")*", ")+?", "){2}", ""])

    source = "".join(part(2) for _ in range(random.randint(1, 4)))
    flags = any_word(random, "0 0 re.M re.S re.M|re.S re.U")
    subjects = [ascii(pieces(random, "aaabbz1 \n-]é", 9)) for _ in range(3)]
    steps = [f"[(m.span(), m.groups()) for m in it.finditer({text})]" for text in subjects]
    return [f"re.compile({source!a}, {flags})", "it.flags, it.groups, dict(it.groupindex)", *steps]


def formatted(random: Random) -> Case:
    kind = any_word(random, "int medium large float float complex str Decimal Fraction")
    specification = (
        maybe(random, "<", ">", "^", "=", "*^", "0>", "0=", "€<")
        + maybe(random, "+", "-", " ")
        + maybe(random, "", "", "z", "#")
        + maybe(random, "1", "8", "12", "08", "012")
        + maybe(random, "", ",", "_")
        + maybe(random, ".0", ".1", ".2", ".3", ".17", ".30", ".6_")
        + random.choice(["", "", *("s" if kind == "str" else "dxXobcneEfffFgG%")])
    )
    return [f"format({KINDS[kind](random)}, {specification!a})"]


def interpolated(random: Random) -> Case:
    value = KINDS[any_word(random, "int medium large float float str bytes Decimal tuple")]
    template = (
        f"<%{pieces(random, '#0- +', 2)}{maybe(random, '1', '8', '*')}"
        f"{maybe(random, '.', '.0', '.2', '.20')}{random.choice('sradixXoeEfFgGc')}>"
    )
    width = f"{small(random)}, " if "*" in template else ""
    return [f"{maybe(random, '', 'b')}{template!r} % ({width}{value(random)},)"]


def template(random: Random) -> Case:
    parts = (
        "{} {} {0} {1} {a} {a[0]} {0.real} {!r} {!a:>5} {:{}} {a!s:.2} {{ }} { } {0.} {!x} {:d} é"
    )
    return [f"{pieces(random, parts.split(), 3)!a}.format(1, 'é', a=[2])"]


def number_text(random: Random) -> Case:
    text = pieces(random, [*"0011259-+._e xjb/٣", "inf", "nan", "0x"], 5)
    reader = any_word(
        random, "int($) int($,0) int($,16) float($) complex($) Decimal($) Fraction($)"
    )
    return [reader.replace("$", ascii(text))]


def packed(random: Random) -> Case:
    codes = random.choices([*"cbB?hHiIlLqQefd", "3s", "3p"], k=random.randint(1, 2))
    layout = maybe(random, *"<>=!") + maybe(random, "x", " ").join(codes)
    kinds = "int int int medium large float bytes str"
    value = either(*(KINDS[kind] for kind in kinds.split()))
    arguments = ", ".join(value(random) for _ in range(len(codes) + (random.random() < 0.05)))
    return [f"struct.pack({layout!r}, {arguments})", f"struct.unpack({layout!r}, it)"]


def table(random: Random) -> Case:
    dialect = (
        maybe(random, "delimiter=';', ", "delimiter='§', ", "delimiter=' ', ")
        + maybe(random, "quotechar='«', ", 'quotechar="\'", ', "quotechar=None, ")
        + maybe(random, "escapechar='\\\\', ", "escapechar='€', ")
        + maybe(random, "doublequote=False, ", "skipinitialspace=True, ", "strict=True, ")
        + maybe(random, *(f"quoting={quoting}, " for quoting in range(6)))
        + maybe(random, "lineterminator='\\n', ", "lineterminator='§§', ", "dialect='unix', ")
    )
    alphabet = "aa11,,;§ \"'«\\€\n\r"
    if random.random() < 0.5:
        lines = f"io.StringIO({pieces(random, alphabet, 12)!a}, newline='')"
        return [f"list(csv.reader({lines}, {dialect}))"]
    field = either(lambda random: ascii(pieces(random, alphabet, 3)), one_of("None; 1; 2.5; ''"))
    return [f"written([[{values.some(field, 3)(random)}]], {dialect})"]


def stream(random: Random) -> Case:
    is_text = random.random() < 0.6
    content = values.text if is_text else values.data
    newline = maybe(random, ", None", ", ''", ", '\\r\\n'", ", '\\r'") if is_text else ""
    step = either(
        values.within("it.write($)", content),
        values.within("it.seek$", small),
        values.within("it.seek($, 1)", small),
        values.within("it.seek($, 2)", small),
        values.within("it.read$", small),
        values.within("it.readline$", small),
        values.within("it.readlines$", small),
        values.within("it.truncate$", small),
        one_of("it.read(); it.readline(); it.tell(); next(it); it.truncate(); copy.copy(it)"),
    )
    opened = f"io.{'StringIO' if is_text else 'BytesIO'}({content(random)}{newline})"
    return [opened, *(step(random) for _ in range(5))]


def money(random: Random) -> Case:
    rounding = any_word(random, "UP DOWN CEILING FLOOR HALF_UP HALF_DOWN HALF_EVEN 05UP")
    settings = (
        f"prec={random.choice([1, 3, 9, 28, 28, 50])}, rounding='ROUND_{rounding}', "
        + maybe(random, "Emin=-9, Emax=9, ", "Emin=-30, Emax=30, clamp=1, ", "capitals=0, ")
        + maybe(random, "traps=[], ", "traps=[decimal.Inexact], ", "traps=[decimal.Rounded], ")
    )
    forms = """$ + $; $ - $; $ * $; $ / $; $ // $; $ % $; divmod($, $); $ < $; $ == $; -$; +$; abs($);
        # + $; $ * #; # / $; $ - #; $ >= #; $ ** #; $.quantize($); $.quantize(Decimal('0.01'));
        $.quantize(Decimal(1), rounding='ROUND_HALF_UP'); round($, #); round($); int($); float($);
        str($); hash($.to_integral_value().max(1));  hash(Decimal(#) / 8); bool($); $.sqrt(); $.normalize(); $.to_integral_value(); $.as_tuple();
        f'{$:,.2f}'; sum([$, $, #]); max($, $); $.ln(); math.floor($); $.as_integer_ratio();
        $.log10(); ($ % 50).exp(); abs($) ** ($ % 9); $.scaleb(#); $.max($); $.min($); $.compare($);
        $.copy_sign($); $ < 0.5; Decimal(# / 10); f'{$:>12,}'"""
    makers = {"$": KINDS["Decimal"], "#": small}
    form = one_of(forms)(random)
    step = "".join(makers[it](random) if it in makers else it for it in form)
    return [f"decimal.setcontext(decimal.Context({settings}))", step, "flags()"]


def decimal_member(random: Random) -> Case:
    """The native class must have all that the pure-Python methods ask of it."""
    names = [name for name in vars(Decimal) if not name.startswith("__")]
    return [f"hasattr(Decimal(), {random.choice(names)!r})"]


def document(random: Random) -> Case:
    tokens = (
        '[ ] { } , : "a" "é\\u00e9" "\\ud83d\\ude00" "\\x" " 1 -0 1.5e3 01 1e999 null true NaN -'
    )
    text = pieces(random, [*tokens.split(), " ", "\n", '{"a":', "[1,", '"é"'], 6)
    return [
        f"json.JSONDecoder().raw_decode({text!a}, {random.randint(0, 2)})",
        f"json.loads({text!a})",
    ]


def moment(random: Random) -> Case:
    layout = pieces(random, [f"%{code}" for code in "aAbBdfHIjmMpSUwWyYzZGuVcxX%"] + ["-", " "], 4)
    subject = KINDS[random.choice(["date", "datetime", "time"])](random)
    return [f"{subject}.strftime({layout!r})", f"datetime.datetime.strptime(it, {layout!r})"]


LANGUAGES = [regex, regex, formatted, formatted, interpolated, template, number_text, packed, table]
LANGUAGES += [regex_syntax, stream, money, money, decimal_member, document, moment]

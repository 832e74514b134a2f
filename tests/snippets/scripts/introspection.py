import argparse
import ast
import builtins
import calendar
import inspect
import io
import json
import locale
import logging
import logging.config
import logging.handlers
import reprlib
import sys
import traceback
import types
import warnings
import weakref
from datetime import datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

tree = ast.parse("def f(a, /, b=2):\n    return [a + n for n in b if n]")
print(ast.dump(tree.body[0].args), ast.unparse(tree), ast.literal_eval("{'a': (1, -2.5)}"))


class Renamer(ast.NodeTransformer):
    def visit_Name(self, node):
        return ast.copy_location(ast.Name(node.id.upper()), node)


print(ast.unparse(Renamer().visit(tree)), [node.lineno for node in ast.walk(tree) if isinstance(node, ast.Return)])
match ast.parse("1 + x", mode="eval").body:
    case ast.BinOp(ast.Constant(value), ast.Add(), right):
        print(value, right)


class Shape:
    """A shape."""

    def area(self, scale: float = 1, *more, unit="m") -> float:
        """Its area."""


print(inspect.signature(Shape.area), inspect.signature(Shape().area).bind(2).arguments, inspect.getdoc(Shape))
print(inspect.signature(json.loads), list(inspect.signature(sorted).parameters), inspect.getsource(Shape.area))
print([name for name, _ in inspect.getmembers(Shape, inspect.isfunction)], inspect.isgeneratorfunction(json.dumps))

logging.config.dictConfig({
    "version": 1,
    "formatters": {"plain": {"format": "%(levelname)s %(funcName)s:%(lineno)d %(message)s"}},
    "handlers": {
        "out": {"class": "logging.StreamHandler", "stream": "ext://sys.stdout", "formatter": "plain"},
        "file": {"class": "logging.handlers.RotatingFileHandler", "filename": "app.log", "maxBytes": 9, "backupCount": 1},
    },
    "root": {"level": "INFO", "handlers": ["out", "file"]},
})


def act():
    logging.info("first entry")
    logging.getLogger("a").warning("second")


act()
print(open("app.log").read(), open("app.log.1").read())

parser = argparse.ArgumentParser("tool", description="Does things.", exit_on_error=False)
parser.add_argument("-n", type=int, default=1, help="how many (%(default)s)")
parser.add_subparsers(dest="verb").add_parser("go").add_argument("where", nargs="*")
print(parser.parse_args(["-n", "2", "go", "up"]), parser.parse_args(), parser.format_help())
try:
    parser.parse_args(["-n", "x"])
except argparse.ArgumentError as error:
    print(error, [(frame.name, frame.lineno, frame.line) for frame in traceback.extract_tb(error.__traceback__, 1)])

with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("default")
    for _ in range(2):
        warnings.warn("once")
print([(str(it.message), it.lineno) for it in caught])

paris = ZoneInfo("Europe/Paris")
print(datetime(2025, 10, 26, 2, 30, fold=1, tzinfo=paris).isoformat(), "Asia/Tokyo" in available_timezones())
try:
    ZoneInfo("Mars/Olympus")
except ZoneInfoNotFoundError as error:
    print(error)
shape = Shape()
table, ending = weakref.WeakValueDictionary(a=shape), weakref.finalize(shape, print, "gone")
del shape
print(len(table), reprlib.repr(list(range(99))), types.new_class("Made").__name__, calendar.mdays[2])
print(locale.setlocale(locale.LC_ALL, "C"), locale.format_string("%.1f", 1234.5, True), locale.atof("1.5"))
builtins.answer = 42
print(answer, builtins.len is len, eval("answer + 1"))
try:
    exit(3)
except SystemExit as ending:
    print(ending.code)

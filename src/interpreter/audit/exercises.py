# Ordinary uses of the standard modules, for an audit to watch. Each paragraph is a program of its
# own, and the allowlist may deny it. They should fail in every way that hands a snippet an error.

# syntax
def annotated[T: int, *Ts, **P](value: T = 0, *, key=0) -> T: ...
type Alias[T] = list[T] | None
made = annotated.__annotations__, annotated.__type_params__[0].__bound__, Alias[int], Alias.__value__
made = t"{made!r:>3}".__reduce__(), attempt([].__reduce_ex__, 0), (0).__reduce_ex__(2)
made = attempt(lambda: missing), attempt(lambda: ().missing), attempt([].append.__reduce__)

# classes
class Slotted[T]:
    __slots__ = ("field",)
    field: T
made = Slotted[int](), Slotted.__annotations__, Slotted().__reduce_ex__(4), Slotted().__getstate__()

# abc
import abc, collections.abc
class Shape(collections.abc.Sized):
    @classmethod
    def __subclasshook__(cls, other): return NotImplemented
    @abc.abstractmethod
    def area(self): ...
made = attempt(Shape), isinstance(abc, collections.abc.Sized), Shape.register(range)

# argparse
import argparse
parser = argparse.ArgumentParser(prog="p", exit_on_error=False)
parser.add_argument("-a", type=int, choices=[1], help="one")
parser.add_subparsers().add_parser("go").add_mutually_exclusive_group().add_argument("--b")
made = parser.parse_args(["go"]), parser.format_help(), attempt(parser.parse_args, ["-a", "x"])

# array and struct
import array, struct
made = array.array("i", [1]).__reduce_ex__(4), struct.Struct("i").iter_unpack(b"abcd")

# ast
import ast
tree = ast.parse("a = b + 1")
made = ast.unparse(ast.NodeTransformer().visit(tree)), ast.dump(tree), attempt(ast.literal_eval, "a")

# asyncio
import asyncio
async def main():
    async with asyncio.TaskGroup() as group, asyncio.timeout(9) as timeout, asyncio.Lock():
        task = group.create_task(asyncio.sleep(0.01))
        stack, queue = task.get_stack(), asyncio.Queue()
        task.print_stack()
        await queue.put(await asyncio.gather(task, asyncio.to_thread(int)))
    loop = asyncio.get_running_loop()
    loop.set_exception_handler(lambda loop, context: context)
    loop.call_soon(lambda: 1 / 0)
    await asyncio.sleep(0)
    return timeout, stack, queue, loop, repr(task)
made = asyncio.run(main(), debug=True), asyncio.Runner()

# calendar
import calendar
made = calendar.HTMLCalendar().formatweekheader(), calendar.LocaleTextCalendar(locale="C").formatweekday(0, 3)

# codecs
import codecs, io
made = codecs.lookup("cp1252"), codecs.getreader("utf-16")(io.BytesIO(b"\xff\xfea\0")).read()
made = attempt("\u4e00".encode, "cp1252"), attempt(b"\xff".decode, "shift_jis"), "é".encode("idna")
made = codecs.getincrementalencoder("euc_kr")(), codecs.encode(b"a", "zlib"), attempt(codecs.lookup, "no")

# collections
import collections
Point = collections.namedtuple("Point", "x y", defaults=[0])
made = Point(1)._replace(y=2), collections.Counter("aab").most_common(1), collections.ChainMap({}).new_child()
made = collections.UserDict(a=1).copy(), collections.OrderedDict(a=1).__reduce__(), collections.deque().__reduce__()

# configparser
import configparser
parser = configparser.ConfigParser(converters={"list": str.split})
parser.read_string("[a]\nb = %(c)s\nc = 1")
made = parser["a"].getlist("b"), attempt(parser.get, "a", "missing")

# contextlib
import contextlib, io
@contextlib.contextmanager
def managed(): yield
with contextlib.ExitStack() as stack, contextlib.suppress(KeyError), managed():
    made = stack.enter_context(contextlib.redirect_stdout(io.StringIO())), stack.callback(int)
    stack.push(lambda *details: None)
    {}[0]

# contextvars
import contextvars
variable = contextvars.ContextVar("variable")
made = variable.set(1), contextvars.copy_context().run(variable.get)

# copy
import copy
made = copy.deepcopy([attempt, {1: ValueError(2)}]), attempt(copy.copy, (it for it in ()))

# csv
import csv, io
made = csv.DictWriter(io.StringIO(), ["a"]).writerow({"a": 1}), [*csv.DictReader(["a", "1"])]
made = csv.Sniffer().sniff("a,b\n1,2"), csv.get_dialect("excel"), csv.reader([]), csv.writer(io.StringIO())

# dataclasses
import dataclasses
@dataclasses.dataclass(frozen=True, order=True, slots=True)
class Item:
    name: "str"
    parts: list = dataclasses.field(default_factory=list)
made = repr(Item("a")), dataclasses.asdict(Item("a")), attempt(setattr, Item("a"), "name", 1)
made = dataclasses.fields(dataclasses.make_dataclass("Made", ["a"])), dataclasses.replace(Item("a"))

# datetime
import datetime
moment = datetime.datetime.strptime("2001 +0100", "%Y %z")
made = moment.timetuple(), moment.strftime("%c"), moment.astimezone(), moment.__reduce__(), datetime.date.today()

# decimal
import decimal
with decimal.localcontext(prec=3) as context:
    made = context.sqrt(decimal.Decimal(2)).as_tuple(), attempt(context.divide, 1, 0), f"{decimal.Decimal(1):n}"

# difflib and textwrap
import difflib, textwrap
made = [*difflib.ndiff(["ab"], ["ac"])], difflib.SequenceMatcher(None, "a", "b").get_matching_blocks(), textwrap.fill("a b", 1)

# doctest
import doctest, warnings
def documented():
    """
    >>> warnings.warn("from beyond the stack", stacklevel=1000)
    >>> 1 / 0
    """
tests, runner = doctest.DocTestFinder().find(documented, globs={"warnings": warnings}), doctest.DocTestRunner()
made = runner.run(tests[0]), runner.summarize(), doctest.DocTestSuite("__main__")

# email
import email, email.message, email.policy, email.utils
message = email.message.EmailMessage()
message["To"] = "A <a@b.test>"
message.set_content("é")
message.add_attachment(b"a", maintype="a", subtype="b")
made = email.message_from_bytes(message.as_bytes(), policy=email.policy.default)["to"].addresses, email.utils.make_msgid()

# enum
import enum
@enum.verify(enum.UNIQUE)
class Colour(enum.IntFlag):
    RED = enum.auto()
    BLUE = enum.auto()
made = repr(Colour(3)), attempt(enum.Enum("Made", "A"), 9), Colour.RED.__reduce_ex__(2), Colour.__members__

# files
with open("a.txt", "w+", encoding="utf-16", opener=None) as file:
    made = file.write("a"), file.buffer.raw, file.seek(0), file.read(), attempt(open, "missing"), attempt(input)

# fractions and statistics
import fractions, statistics
made = f"{fractions.Fraction('1/3').limit_denominator(2):.1f}", statistics.NormalDist().samples(1), statistics.kde([1], 1)

# functools
import functools
@functools.singledispatch
def show(value): ...
@show.register
def show_number(value: "int | float"): ...
made = show(1), show.dispatch(str), show.registry, functools.lru_cache(show).cache_info(), functools.wraps(len)(lambda: 0)
made = functools.partialmethod(show).__get__(0), functools.total_ordering(type("Less", (), {"__lt__": show}))

# gzip, bz2 and lzma
import bz2, gzip, lzma
for module, options in (gzip, {}), (bz2, {"compresslevel": 1}), (lzma, {"preset": 0}):
    with module.open("a.z", "wt", **options) as written: written.write("a")
    with module.open("a.z") as read: made = read.read(), attempt(module.decompress, b"damaged")

# hashlib and hmac
import hashlib, hmac
made = hashlib.new("sha256").copy(), hmac.new(b"k", b"m", "sha1"), hmac.new(b"k", b"m", lambda *data: hashlib.md5(*data)).digest()

# html
import html.parser
made = html.parser.HTMLParser().feed("<a b='&amp;'>c</a>")

# inspect
import inspect, json
made = inspect.signature(json.dumps), inspect.signature(len), inspect.getmembers(json.dumps), inspect.getmodule(json.dumps)
made = inspect.getmembers_static(json), inspect.getsource(attempt), inspect.getfullargspec(json.JSONDecoder)

# ipaddress and uuid
import ipaddress, uuid
made = [*ipaddress.ip_network("192.0.2.0/31").hosts()], ipaddress.ip_interface("::1"), uuid.uuid1(), uuid.uuid5(uuid.NAMESPACE_DNS, "a")

# json
import json
made = json.dumps({"a": attempt}, default=str, indent=1), json.loads('{"a": 1}', object_hook=dict), attempt(json.loads, "{")

# logging
import logging, logging.handlers
logger = logging.getLogger("exercise")
logger.handlers = [logging.StreamHandler(), logging.handlers.MemoryHandler(9)]
logger.addFilter(lambda record: True)
logger.error("%d", "broken", exc_info=attempt(int, "a"), stack_info=True)
made = logging.handlers.RotatingFileHandler("a.log").doRollover(), logging.LoggerAdapter(logger).warning("a")

# logging.config
import io, logging.config
logging.config.dictConfig({"version": 1, "disable_existing_loggers": False, "handlers": {"h": {"class": "logging.StreamHandler", "stream": "ext://sys.stdout"}}})
logging.config.fileConfig(io.StringIO("[loggers]\nkeys=root\n[handlers]\nkeys=h\n[formatters]\nkeys=\n[logger_root]\nhandlers=h\n[handler_h]\nclass=StreamHandler\nargs=(sys.stdout,)"), disable_existing_loggers=False)

# mimetypes and shlex
import mimetypes, shlex
made = mimetypes.guess_type("a.txt"), [*shlex.shlex("a 'b'")]

# mock
import os, shlex
from unittest import mock
with mock.patch("os.getcwd", autospec=True) as patched, mock.patch.dict(os.environ, a="b"), mock.patch("builtins.open", mock.mock_open()):
    made = os.getcwd(), patched.mock_calls, attempt(patched.assert_not_called), open("a").read()
made = mock.create_autospec(shlex), mock.MagicMock(spec=os).getcwd(), mock.AsyncMock()

# operator
import operator
made = operator.methodcaller("a", b=1).__reduce__(), operator.attrgetter("a").__reduce__()

# os
import os, os.path
os.makedirs("a/b", exist_ok=True)
made = [*os.walk(".")], [it.stat() for it in os.scandir()], os.environ.copy(), attempt(os.stat, "missing"), os.path.realpath("a")

# pathlib
import pathlib
path = pathlib.Path("a.txt")
path.write_text("a")
made = path.stat(), path.info.exists(), [*path.parent.rglob("*.txt")], path.copy("b.txt"), pathlib.PureWindowsPath("c:/a").full_match("*"), path.__reduce__()

# pickle
import io, pickle, re
made = pickle.loads(pickle.dumps([b"a", re.compile("a"), range(1), ValueError()], 2)), pickle.Pickler(io.BytesIO()).dump(len)
made = attempt(pickle.Unpickler(io.BytesIO(b"cos\nmissing\n.")).load), attempt(pickle.dumps, pickle), attempt(pickle.dumps, lambda: 0)

# pprint
import pprint
made = pprint.PrettyPrinter(width=1).pformat({"a": [pprint, {1}]})

# random
import random
made = random.Random(1).sample(range(9), 2), random.SystemRandom().random(), random.Random().__reduce__(), attempt(random.choice, ())

# re
import re
made = re.sub("(a)", lambda match: match.expand(r"\1"), "a"), re.compile("a").scanner("a"), attempt(re.compile, "("), repr(re.I | re.M)

# shutil
import os, shutil
os.makedirs("tree/branch", exist_ok=True)
made = shutil.copytree("tree", "twin", dirs_exist_ok=True), shutil.rmtree("missing", onexc=lambda *details: None)
for form in "zip", "gztar":
    shutil.unpack_archive(shutil.make_archive("packed", form, "tree"), "twin")

# string
import string
made = string.Formatter().format("{0.real}", 1), attempt(string.Formatter().format, "{0.missing}", string), string.Template("$a").safe_substitute()

# sys
import sys
made = attempt(sys.exit), sys.exc_info(), sys.stdout.write(""), sys.stdin.read(), sys.modules.copy()

# tarfile
import io, tarfile
for mode in "", ":gz", "|gz", "|bz2":
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w" + mode) as archive: archive.addfile(tarfile.TarInfo("a"))
    with tarfile.open(fileobj=io.BytesIO(data.getvalue()), mode="r" + mode) as archive: made = archive.extractfile(archive.next()).read()

# tempfile, glob and fileinput
import filecmp, fileinput, glob, tempfile
with tempfile.TemporaryDirectory() as folder, tempfile.NamedTemporaryFile(dir=folder) as file, tempfile.SpooledTemporaryFile(1) as spooled:
    made = file.write(b"a"), spooled.write(b"ab"), [*fileinput.FileInput(glob.glob(folder + "/*"))], filecmp.dircmp(folder, ".").common

# threading
import concurrent.futures, queue, threading
thread = threading.Thread(target=lambda: 1 / 0)
made = thread.start(), thread.join(), threading.local(), queue.Queue().put(1), threading.Condition()
with concurrent.futures.ThreadPoolExecutor() as pool: made = pool.submit(int, "a").exception(), [*pool.map(int, "1")]

# timeit
import timeit
made = timeit.Timer("pass").timeit(1), timeit.repeat(int, number=1, repeat=1)

# tomllib and urllib
import tomllib, urllib.parse
made = tomllib.loads("a = 1979-05-27T07:32:00Z"), attempt(tomllib.loads, "a"), urllib.parse.urlparse("a://b/c")._replace(path=""), urllib.parse.quote("é")

# traceback
import json, traceback
error = attempt(json.loads, "{")
made = traceback.TracebackException.from_exception(error, capture_locals=True), traceback.format_exception(error)
made = traceback.extract_tb(error.__traceback__), traceback.extract_stack(), traceback.format_exception(attempt(getattr, json, "load_"))

# typing
import typing
T = typing.TypeVar("T", bound="int")
class Sized(typing.Protocol[T]):
    size: "typing.Optional[T]"
made = typing.get_type_hints(Sized), typing.List["int"].__reduce__(), typing.Callable[[T], T][int], typing.Pattern[str]
made = typing.NamedTuple("Pair", [("a", int)])(1), typing.TypedDict("Row", {"a": "int"}).__annotations__, isinstance(1, typing.SupportsInt)

# unittest
import io, logging, unittest, warnings
class Case(unittest.TestCase):
    def test_one(self):
        with self.assertLogs(), self.assertRaises(KeyError), self.subTest(a=1):
            logging.getLogger("any").error("failed")
            self.assertEqual([1], [2])
        with self.assertWarns(UserWarning): warnings.warn("careful")
        self.fail()
made = unittest.main(argv=["a", "Case"], exit=False, testRunner=unittest.TextTestRunner(io.StringIO(), tb_locals=True))

# warnings
import warnings
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    made = warnings.warn("a", stacklevel=1000), warnings.deprecated("old")(lambda: 0)()

# weakref
import weakref
made = weakref.finalize(attempt, int).peek(), weakref.WeakValueDictionary(a=attempt), weakref.WeakSet([attempt])

# xml
import xml.dom.minidom, xml.etree.ElementTree as tree
made = tree.tostring(tree.fromstring("<a><b c='d'/></a>").find("b[@c]")), attempt(tree.fromstring, "<"), tree.XMLPullParser()
made = xml.dom.minidom.parseString("<a b='c'>d</a>").toprettyxml()

# zipfile
import io, zipfile
for method in zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2:
    with zipfile.ZipFile(io.BytesIO(), "w", method) as archive:
        archive.writestr("a", "b")
        made = archive.open("a").read(), zipfile.Path(archive).joinpath("a").read_text()

# zlib
import zlib
made = zlib.decompressobj().decompress(zlib.compress(b"a")), attempt(zlib.decompress, b"damaged")

# zoneinfo
import datetime, zoneinfo
made = datetime.datetime(2050, 1, 1, tzinfo=zoneinfo.ZoneInfo("Europe/Paris")).dst(), zoneinfo.ZoneInfo("UTC").__reduce__(), attempt(zoneinfo.ZoneInfo, "No/Such")

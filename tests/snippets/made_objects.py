"""One object of each kind that the modules of `script` make, for an audit to start from."""

import argparse
import ast
import asyncio
import bz2
import codecs
import concurrent.futures
import configparser
import contextvars
import doctest
import email
import email.policy
import fileinput
import gzip
import inspect
import io
import logging
import logging.handlers
import lzma
import mimetypes
import os
import pathlib
import pickle
import queue
import shlex
import sys
import tarfile
import tempfile
import threading
import timeit
import traceback
import unittest
import warnings
import weakref
import xml.dom.minidom
import xml.etree.ElementTree as ET
import zipfile
import zoneinfo
from unittest import mock


class Case(unittest.TestCase):
    """
    >>> 1
    2
    """

    def test_one(self):
        with self.assertLogs() as self.logs, self.assertRaises(OSError) as self.raised:
            logging.getLogger("any").exception("failed", stack_info=True)
            os.stat("missing")
        with self.assertWarns(UserWarning) as self.warned:
            warnings.warn("careful")
        self.fail()


async def tasks():
    async with asyncio.TaskGroup() as group, asyncio.timeout(9) as timeout:
        task = group.create_task(asyncio.sleep(0))
        stack = task.get_stack()
        await task
        return group, timeout, task, stack, asyncio.Queue(), asyncio.gather()


def failure():
    try:
        pickle.loads(b"cos\nmissing\n.")
    except AttributeError as error:
        return error, traceback.TracebackException.from_exception(error)


def sealed(made):
    """A mock would go on making children for as long as it is asked."""
    mock.seal(getattr(made, "__dict__", {}).get("mock", made))
    return made


def started(patcher):
    made = sealed(patcher.start())
    kept = dict(vars(patcher))
    patcher.stop()
    return made, kept


path = pathlib.Path("a.txt")
path.write_text("text")
parser = argparse.ArgumentParser()
pool = concurrent.futures.ThreadPoolExecutor()
archive = zipfile.ZipFile("a.zip", "w")
archive.write(path)
case = Case("test_one")
made = [
    (path.stat(), path.info, path.glob("*"), os.scandir(), [*os.scandir()], os.walk(".")),
    (open(path), open(path, "rb+"), sys.stdin, fileinput.FileInput(path)),  # noqa: SIM115
    (tempfile.NamedTemporaryFile(), tempfile.SpooledTemporaryFile()),  # noqa: SIM115
    (tempfile.TemporaryDirectory(), archive, archive.open("a.txt"), zipfile.Path(archive)),
    [tarfile.open("a.tar", mode) for mode in ("w", "w:gz", "w|gz", "w|bz2")],  # noqa: SIM115
    [module.open("a.z", "wb") for module in (gzip, bz2)],
    (lzma.LZMACompressor(preset=0), lzma.LZMADecompressor(), bz2.BZ2Decompressor()),
    (parser, parser.add_argument("-a"), parser.add_subparsers(), parser.parse_args([])),
    (case, case.run(), unittest.TextTestRunner(io.StringIO()), doctest.DocTestFinder().find(Case)),
    (doctest.DocTestRunner(), timeit.Timer(), sealed(mock.MagicMock()), sealed(mock.mock_open())),
    (sealed(mock.create_autospec(shlex.split)), started(mock.patch("os.getcwd", autospec=True))),
    (asyncio.run(tasks()), asyncio.new_event_loop(), asyncio.Runner(), contextvars.Context()),
    (pool, pool.submit(int), threading.Thread(), threading.local(), queue.Queue()),
    (logging.FileHandler("a.log"), logging.handlers.RotatingFileHandler("b.log")),
    (ET.XMLParser(), ET.fromstring("<a/>"), xml.dom.minidom.parseString("<a b='c'>d</a>")),
    (email.message_from_string("To: a@b.test\n\n", policy=email.policy.default)["to"],),
    (configparser.ConfigParser(), shlex.shlex(""), mimetypes.MimeTypes(), ast.parse("a + 1")),
    (codecs.lookup("utf-8"), codecs.getreader("utf-8")(io.BytesIO()), zoneinfo.ZoneInfo("UTC")),
    (pickle.Pickler(io.BytesIO()), pickle.Unpickler(io.BytesIO()), failure()),
    (inspect.signature(shlex.split), inspect.getmembers(shlex.split), warnings.catch_warnings()),
    (weakref.finalize(case, int), weakref.WeakValueDictionary(), os.environ),
]

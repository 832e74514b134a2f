"""Runs cases and says what each step gave. The same text runs on snipbox and on CPython.

A case is a list of expressions. The first one's value is `it` in the others, and is shown last.
"""

# ruff: noqa: F401
import array
import ast
import base64
import binascii
import bisect
import bz2
import calendar
import cmath
import collections
import colorsys
import configparser
import copy
import csv
import datetime
import decimal
import difflib
import email.utils
import enum
import fnmatch
import fractions
import functools
import gzip
import hashlib
import heapq
import hmac
import html
import io
import ipaddress
import itertools
import json
import keyword
import math
import operator
import os.path
import pickle
import pprint
import random
import re
import reprlib
import shlex
import stat
import statistics
import string
import struct
import textwrap
import tomllib
import types
import unicodedata
import urllib.parse
import uuid
import warnings
import zlib
from collections import Counter, OrderedDict, defaultdict, deque
from decimal import Decimal
from fractions import Fraction
from pathlib import PurePosixPath as Path
from xml.dom import minidom
from xml.etree import ElementTree
from zoneinfo import ZoneInfo

__name__ = "__main__"
inf, nan = math.inf, math.nan
ADDRESS = re.compile(r" (at|@) 0x[0-9a-f]+")
SHOWN_ITEMS = 40


class Index:
    def __init__(self, value):
        self.value = value

    def __index__(self):
        return self.value

    def __repr__(self):
        return f"Index({self.value})"


class Real:
    def __init__(self, value):
        self.value = value

    def __float__(self):
        return self.value

    def __repr__(self):
        return f"Real({self.value})"


class Masked(dict):
    def __getitem__(self, key):
        return "masked"


Int, Float, Complex, Str, Bytes, List, Tuple, Set = (
    type(base.__name__.title(), (base,), {})
    for base in (int, float, complex, str, bytes, list, tuple, set)
)


def written(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(rows)
    return file.getvalue()


def configured(text):
    parser = configparser.ConfigParser()
    parser.read_string(text)
    return {name: dict(section) for name, section in parser.items()}


def flags():
    return sorted(
        signal.__name__ for signal, is_set in decimal.getcontext().flags.items() if is_set
    )


def show(value, depth=0):
    """Like `repr`, with the type of each part, and without addresses or the order of a set."""
    kind = type(value).__name__
    if depth > 4:
        return "..."
    if isinstance(value, re.Match):
        return f"{value!r} {value.regs} {value.lastindex} {value.pos} {value.endpos}"
    if isinstance(value, io.StringIO | io.BytesIO):
        return "closed" if value.closed else f"{value.getvalue()!r} at {value.tell()}"
    if isinstance(value, memoryview):
        return f"memoryview {value.tolist()}"
    if isinstance(value, set | frozenset):
        return f"{kind} {sorted(show(item, depth + 1) for item in value)}"
    if type(value) in (list, tuple) or hasattr(type(value), "__next__"):
        items = [show(item, depth + 1) for item in itertools.islice(value, SHOWN_ITEMS)]
        return f"{kind if type(value) in (list, tuple) else 'iterator'}({', '.join(items)})"
    if type(value) is int:
        return hex(value) if value.bit_length() > 1000 else str(value)
    return f"{kind} {ADDRESS.sub('', repr(value))}"


def observe(case):
    """For each step, `[None, what it gave]` or `[the exception's type, its message]`."""
    decimal.setcontext(decimal.Context())
    random.seed(1)
    scope, seen = dict(globals()), []
    for step in case if len(case) == 1 else [*case, "it"]:
        try:
            value = eval(step, scope)
            if len(case) > 1 and not seen:
                scope["it"], value = value, None
            seen.append([None, show(value)])
        except Exception as error:
            seen.append([type(error).__name__, ADDRESS.sub("", str(error))])
    return seen


def report(cases):
    for case in json.loads(cases):
        print(json.dumps(observe(case)))


warnings.simplefilter("ignore")

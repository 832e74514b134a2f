"""The part of the grader that runs in the sandbox, on RustPython and on CPython 3.9 or later.

A program must not be able to reach it, and the tests hold only `checks.Checks`. Its functions take
no name of a module or an attribute from either.
"""

# ruff: noqa
import io


def handles(table):
    try:
        return table[0]
    except KeyError as error:
        raise ValueError from error


def cleans_up(file):
    with file as opened:
        opened.read()


handles([1])
cleans_up(io.StringIO())

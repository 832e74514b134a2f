import doctest
from os.path import join


def joined():
    """
    >>> joined()
    'a/b'
    """
    return join("a", "b")


print(doctest.testmod())

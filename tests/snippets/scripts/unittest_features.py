import doctest
import io
import logging
import sys
import timeit
import unittest
import warnings


def setUpModule():
    print("module set up")


class Features(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.addClassCleanup(print, "class cleaned up")

    def test_failure(self):
        self.assertEqual({"a": [1, 2]}, {"a": [1, 3]})

    def test_error(self):
        int("x")

    def test_parts(self):
        for number in range(3):
            with self.subTest(number=number):
                self.assertLess(number, 2)

    def test_warns_and_logs(self):
        with self.assertWarnsRegex(DeprecationWarning, "old") as caught:
            warnings.warn("old way", DeprecationWarning)
        with self.assertLogs("app", "INFO") as logs:
            logging.getLogger("app.db").info("%d rows", 3)
        print(caught.lineno, logs.output, logs.records[0].funcName, logs.records[0].lineno)

    @unittest.skip("later")
    def test_skipped(self): ...

    @unittest.expectedFailure
    def test_known(self):
        self.assertAlmostEqual(1, 1.1)


report = io.StringIO()
suite = unittest.defaultTestLoader.loadTestsFromModule(sys.modules[__name__])
result = unittest.TextTestRunner(report, verbosity=2).run(suite)
for test, text in result.errors + result.failures:
    print(test, [line for line in text.splitlines() if "File" not in line and line.strip(" ~^")])
print(report.getvalue().splitlines()[-1], unittest.TestLoader().loadTestsFromName("__main__.Features").countTestCases())


def halve(number):
    """
    >>> halve(4)
    2
    >>> halve(None)  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    TypeError: unsupported ...
    >>> [halve(n) for n in (1, 3)]
    [0, 2]
    """
    return number // 2


output = []
for test in doctest.DocTestFinder().find(sys.modules[__name__]):
    print(test.name, test.lineno, doctest.DocTestRunner().run(test, out=output.append))
print("".join(output).splitlines()[2:])
print(timeit.timeit("halve(x)", "x = 2", number=3, globals=globals()) > 0, len(timeit.repeat(list, number=1)))

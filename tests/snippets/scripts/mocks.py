import datetime
import io
import json
import os
import random
import sys
import time
import unittest
from unittest import mock
from unittest.mock import ANY, AsyncMock, MagicMock, call, create_autospec, mock_open, patch


def load(path):
    with open(path) as file:
        return json.load(file)


def greet():
    print("Hello,", input("Name? "))


class Service:
    def fetch(self, key, *, fresh=False): ...


class Patches(unittest.TestCase):
    @patch("builtins.open", new_callable=mock_open, read_data='{"a": 1}')
    def test_open(self, opened):
        self.assertEqual(load("any"), {"a": 1})
        opened.assert_called_once_with("any")

    @patch("sys.stdout", new_callable=io.StringIO)
    @patch("builtins.input", side_effect=["Ada"])
    def test_input(self, _, stdout):
        greet()
        self.assertEqual(stdout.getvalue(), "Hello, Ada\n")

    def test_print_and_streams(self):
        with patch("builtins.print") as printed, patch("sys.stdin", io.StringIO("Bo\n")):
            with patch.object(sys, "argv", ["tool", "-v"]), patch("sys.stdout"):
                greet()
                self.assertEqual(sys.argv[1], "-v")
        self.assertEqual(printed.mock_calls, [call("Hello,", "Bo")])

    def test_modules(self):
        with patch("os.path.exists", return_value=True), patch("os.listdir", return_value=["x"]):
            self.assertEqual((os.path.exists("none"), os.listdir("none")), (True, ["x"]))
        with patch("random.randint", autospec=True, return_value=4), patch("time.sleep") as sleep:
            time.sleep(random.randint(1, 6))
        sleep.assert_called_with(4)
        with patch("datetime.datetime") as moment, patch.dict(os.environ, MODE="test"):
            moment.now.return_value = "noon"
            self.assertEqual((datetime.datetime.now(), os.getenv("MODE")), ("noon", "test"))
        with patch(f"{__name__}.load", return_value=1), patch.dict("sys.modules", absent=mock.Mock(v=2)):
            import absent

            self.assertEqual(load("x") + absent.v, 3)
        self.assertFalse(os.path.exists("none") or "MODE" in os.environ)

    def test_specs(self):
        service = create_autospec(Service)()
        service.fetch("k", fresh=True)
        service.fetch.assert_called_once_with(ANY, fresh=True)
        self.assertRaises(TypeError, service.fetch)
        self.assertRaises(AttributeError, getattr, MagicMock(spec=Service), "other")
        self.assertEqual(len(MagicMock()), 0)


class Awaiting(unittest.IsolatedAsyncioTestCase):
    async def test_awaits(self):
        fetch = AsyncMock(return_value=3)
        self.assertEqual(await fetch(1), 3)
        fetch.assert_awaited_once_with(1)


result = unittest.main(argv=[""], exit=False).result
print(result.testsRun, [text for _, text in result.errors + result.failures])

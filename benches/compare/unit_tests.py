"""The snippet that runs a small unittest suite."""

import io
import unittest


def median(numbers: list[int]) -> float:
    if not numbers:
        raise ValueError("no numbers")
    ordered, middle = sorted(numbers), len(numbers) // 2
    return (ordered[middle] + ordered[~middle]) / 2


class MedianTest(unittest.TestCase):
    def test_one(self) -> None:
        self.assertEqual(median([4]), 4)

    def test_odd(self) -> None:
        self.assertEqual(median([3, 1, 2]), 2)

    def test_even(self) -> None:
        self.assertAlmostEqual(median([4, 1, 2, 3]), 2.5)

    def test_order_is_kept(self) -> None:
        numbers = [2, 1]
        median(numbers)
        self.assertListEqual(numbers, [2, 1])

    def test_empty(self) -> None:
        with self.assertRaises(ValueError):
            median([])


runner = unittest.TextTestRunner(io.StringIO())
result = unittest.main(argv=[""], testRunner=runner, exit=False).result
print(result.testsRun, result.wasSuccessful())

import unittest

from durations import parse


class Durations(unittest.TestCase):
    def test_units(self):
        for text, seconds in {"1h 30m": 5400, "250ms": 0.25, "1.5s": 1.5}.items():
            with self.subTest(text):
                self.assertAlmostEqual(parse(text), seconds)

    def test_nonsense(self):
        self.assertRaises(ValueError, parse, "5 parsecs")


unittest.main()

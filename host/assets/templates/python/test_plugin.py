import unittest

from plugin import sample_greet
from ptc_tool import ToolError


class GreetTest(unittest.TestCase):
    def test_greets_by_name(self) -> None:
        self.assertEqual(sample_greet("Ada").greeting, "Hello, Ada!")

    def test_needs_a_name(self) -> None:
        with self.assertRaises(ToolError):
            sample_greet(" ")

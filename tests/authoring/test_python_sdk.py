"""The parts of the Python SDK that need no sandbox."""

import unittest
from unittest.mock import Mock, patch

from ptc_tool import ToolError, http, testing, tool


@tool
def same(number: float | int) -> str:
    """Spells a number."""
    return repr(number)


class Sdk(unittest.TestCase):
    def test_an_integer_is_not_rounded(self) -> None:
        self.assertIn("9007199254740993", str(testing.call("same", number=2**53 + 1)))

    def test_a_query_is_spelt_for_a_server(self) -> None:
        with patch.object(http, "send", Mock(return_value=http.Response(200))) as send:
            http.get("https://example.com/", query={"a": None, "b": True, "c": [1, "x y"]})
        self.assertEqual(send.call_args.args[0].url, "https://example.com/?b=true&c=1&c=x+y")

    def test_a_redirect_is_named_without_its_query(self) -> None:
        moved = http.Response(302, headers={"location": "https://example.com/b?key=secret"})
        with (
            patch.object(http, "send", Mock(return_value=moved)),
            self.assertRaisesRegex(ToolError, r"302: https://example\.com/b$"),
        ):
            http.get("https://example.com/a")

"""Appended to a new plugin, to use one grant of each kind."""

from pathlib import Path

from ptc_tool import config, http, tool


@tool
def reach_python(url: str) -> list[str]:
    """Gives a page, a setting and a file."""
    return [http.get(url).text(), config("REGION"), Path("/data/note").read_text()]

"""Exports the tools in `plugin.py` as the `ptc:tool` world. It is componentize-py's entry point."""

import importlib
import json
import sys
import traceback
from typing import Any

from componentize_py_types import Err
from wit_world.exports import tools as wit

from . import InvalidArguments, ToolError, _registry, _wasi_http, http
from .needs import Need

# A plugin holds only the modules that were imported when it was built. The standard library
# imports these on first use, which would be too late.
_LATE_IMPORTS = """
    _strptime encodings.ascii encodings.cp1252 encodings.idna encodings.latin_1 encodings.utf_16
    encodings.utf_8_sig encodings.unicode_escape unicodedata
"""

for module in [*_LATE_IMPORTS.split(), "plugin"]:
    importlib.import_module(module)
http.send = _wasi_http.send


class Tools:
    def describe(self) -> list[Any]:
        return [_definition(name, tool) for name, tool in _registry.TOOLS.items()]

    def call(self, name: str, arguments: str) -> str:
        try:
            return _registry.call(name, arguments)
        except InvalidArguments as error:
            raise Err(wit.Failure_InvalidArguments(str(error))) from None
        except ToolError as error:
            raise Err(wit.Failure_Failed(str(error))) from None
        except Exception as error:
            raise Err(wit.Failure_Failed(_unexpected(error))) from None
        finally:
            # The interpreter never exits, so nothing else would.
            sys.stdout.flush()
            sys.stderr.flush()


def _unexpected(error: Exception) -> str:
    places = [
        f"{frame.f_globals['__name__']}.{frame.f_code.co_name}, line {line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__package__") != __package__
    ]
    message = f"{type(error).__name__}: {error}" + (f" (in {places[-1]})" if places else "")
    if isinstance(error, ImportError):
        message += "; import it at the top of plugin.py, so that it is built into the plugin"
    return message


def _definition(name: str, tool: _registry.Tool) -> Any:
    return wit.Definition(
        name=name,
        description=tool.description,
        input_schema=json.dumps(tool.parameters.schema),
        output_schema=json.dumps(tool.output_schema),
        callers=wit.Callers[tool.callers.upper()],
        needs=[wit.Need(_access(need), need.reason) for need in tool.needs],
    )


def _access(need: Need) -> Any:
    match need.kind:
        case "folder":
            return wit.Access_Folder(wit.FolderAccess(need.target, need.write))
        case "http":
            return wit.Access_Http(wit.HttpAccess(need.target, list(need.methods)))
        case "env":
            return wit.Access_Env(need.target)
        case "secret":
            return wit.Access_Secret(need.target)

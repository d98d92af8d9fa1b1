"""Runs the applicable scenarios of the official MCP conformance suite, which docs/mcp.md lists.

It needs the binary in PTC_HOST, and `conformance` on PATH.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
OLD, NEW = "2025-11-25", "2026-07-28"
BOTH = (OLD, NEW)

SERVER = {
    "server-initialize": (OLD,),
    "server-session-lifecycle": (OLD,),
    "server-stateless": (NEW,),
    "server-sse-multiple-streams": BOTH,
    "ping": (OLD,),
    "tools-list": BOTH,
    "tools-call-simple-text": BOTH,
    "tools-call-error": BOTH,
    "tools-call-image": BOTH,
    "json-schema-2020-12": BOTH,
    "dns-rebinding-protection": BOTH,
    "caching": (NEW,),
    "http-header-validation": (NEW,),
    "http-custom-header-server-validation": (NEW,),
}
CLIENT = {
    "initialize": (OLD,),
    "tools_call": BOTH,
    "sse-retry": (OLD,),
    "request-metadata": (NEW,),
    "http-standard-headers": (NEW,),
    "http-custom-headers": (NEW,),
    "http-invalid-tool-headers": (NEW,),
    "json-schema-ref-no-deref": (NEW,),
    "json-schema-2020-12-preservation": BOTH,
}
# These scenarios also pass when the tool does not exist, so the plugin's own words must show.
PROOF = {
    "tools-call-simple-text": "text from the sandbox",
    "tools-call-error": "an error from the sandbox",
}
# Checks that need a feature which a server of tools does not have.
NOT_APPLICABLE = {
    "sep-2549-prompts-list-caching-hints",
    "sep-2549-resources-list-caching-hints",
    "sep-2549-resources-templates-list-caching-hints",
    # These need a tool that samples, elicits or logs through the client.
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
    "sep-2575-http-server-no-independent-requests-on-stream",
    "sep-2575-server-no-log-without-loglevel",
}


@contextmanager
def serving(host: str) -> Iterator[str]:
    plugin = HERE.parent / "plugins/conformance.wasm"
    command = [host, "mcp", "--listen", "0", "--no-auth", "--json", "--state", "none"]
    with subprocess.Popen([*command, "--tools", plugin], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            yield json.loads(server.stdout.readline())["url"]
        finally:
            server.terminate()


def passes(side: list[str], scenario: str, revision: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        options = ["--scenario", scenario, "--spec-version", revision, "--output-dir", folder]
        ran = subprocess.run(["conformance", *side, *options], capture_output=True, text=True)
        reports = Path(folder).rglob("checks.json")
        checks: list[Any] = [check for file in reports for check in json.loads(file.read_text())]
    faults = [
        f"{check['id']}: {check.get('errorMessage')}"
        for check in checks
        if check["status"] in ("FAILURE", "WARNING") and check["id"] not in NOT_APPLICABLE
    ]
    passed = sum(check["status"] == "SUCCESS" for check in checks)
    if not passed or (side[0] == "client" and ran.returncode and not faults):
        faults.append(ran.stdout + ran.stderr)
    if PROOF.get(scenario, "") not in json.dumps(checks):
        faults.append("the call did not reach the tool")
    verdict = "FAIL" if faults else "ok"
    print("\n  ".join([f"{verdict} {side[0]} {scenario} {revision}: {passed} checks", *faults]))
    return not faults


def main(host: str) -> int:
    client = shlex.join([sys.executable, str(HERE / "conformance_client.py"), host])
    with serving(host) as url, ThreadPoolExecutor(2) as pool:
        sides = [(["server", "--url", url], SERVER), (["client", "--command", client], CLIENT)]
        runs = [
            pool.submit(passes, side, scenario, revision)
            for side, scenarios in sides
            for scenario, revisions in scenarios.items()
            for revision in revisions
        ]
        return 0 if all([run.result() for run in runs]) else 1


if __name__ == "__main__":
    sys.exit(main(os.environ["PTC_HOST"]))

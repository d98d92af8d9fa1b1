"""Times a new Extism instance and one call, beside the line of benches/call on stdin.

The module is the smallest that answers, which favours Extism.
"""

import re
import statistics
import sys
import timeit

from extism.extism import CompiledPlugin, Plugin

ECHO = b"""(module
  (import "extism:host/env" "input_offset" (func $offset (result i64)))
  (import "extism:host/env" "input_length" (func $length (result i64)))
  (import "extism:host/env" "output_set" (func $answer (param i64 i64)))
  (memory 1)
  (func (export "echo") (result i32) (call $answer (call $offset) (call $length)) (i32.const 0)))"""
ARGUMENTS = b'{"sku":"sku_123"}'
CALLS = 500


def main() -> None:
    line = sys.stdin.read().strip()
    ours = float(re.findall(r"[\d.]+", line)[0])
    compiled = CompiledPlugin(ECHO)

    def call() -> None:
        assert Plugin(compiled).call("echo", ARGUMENTS) == ARGUMENTS

    theirs = statistics.median(timeit.repeat(call, number=CALLS, repeat=9)) / CALLS * 1e6
    print(f"{line}\nExtism, new instance, {theirs:.0f} µs: {theirs / ours:.1f}x slower than ours")


if __name__ == "__main__":
    main()

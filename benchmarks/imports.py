"""What an import costs a new process, with its bytecode already compiled."""

import resource
import statistics
import subprocess
import sys

RUNS = 15
MODULES = ("informers", "informers.testing", "informers.conversion", "kubernetes")
PROGRAM = """
import time
def resident():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * {page}
before, started = resident(), time.perf_counter()
import {module}
print(time.perf_counter() - started, resident() - before)
"""


def measure(module):
    program = PROGRAM.format(module=module, page=resource.getpagesize())
    command = [sys.executable, "-E", "-c", program]  # -E, so that no variable turns bytecode off
    printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    return [float(figure) for figure in printed.split()]


def main():
    print("| Import | Seconds | Memory MB |\n|---|---|---|")
    for module in MODULES:
        measure(module)  # compiles it
        seconds, memory = map(statistics.median, zip(*(measure(module) for _ in range(RUNS)), strict=True))
        print(f"| `{module}` | {seconds:.2f} | {memory / 1e6:.0f} |")


if __name__ == "__main__":
    main()

"""The other two processes of the wake-up measure. They print times, from the clock that all processes share.

python -m benchmarks.bystanders watch KUBECONFIG VERSION    when each event came
python -m benchmarks.bystanders write KUBECONFIG            when the write began, for each line of input
"""

import sys
import time

from benchmarks import workload
from benchmarks.direct import Direct
from benchmarks.recording import set_status


def watch(direct, version):
    for _ in direct.watch("/api/v1/pods", version):
        print(time.monotonic(), flush=True)


def write(direct):
    pod = workload.pod(0)
    for mark in sys.stdin:
        time.sleep(0.01)  # until the wait is asleep
        began = time.monotonic()
        set_status(direct, pod, {"message": mark.strip()})
        print(began, flush=True)


if __name__ == "__main__":
    {"watch": watch, "write": write}[sys.argv[1]](Direct(sys.argv[2]), *sys.argv[3:])

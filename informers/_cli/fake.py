"""`informers fake`: a FakeCluster for other programs, until it is interrupted."""

from __future__ import annotations

import argparse
import logging
import shlex
import signal
import sys
import time

from informers._cli.arguments import files
from informers.testing import FakeCluster


def run(options: argparse.Namespace) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # by way of `with`, which removes the kubeconfig
    logging.getLogger("informers").addHandler(logging.StreamHandler())
    if options.verbose:
        logging.getLogger("informers.testing.requests").setLevel(logging.DEBUG)
    lenience = {
        name: vars(options)[name] for name in ("any_field_selector", "skip_cel_rules", "skip_webhooks")
    }
    with FakeCluster(
        workloads=options.workloads, infrastructure=options.infrastructure or None, **lenience
    ) as cluster:
        if options.filename:
            cluster.apply(files(options), recursive=options.recursive)
        print(f"export KUBECONFIG={shlex.quote(str(cluster.kubeconfig))}", flush=True)
        print("The fake cluster is ready. Ctrl-C stops it and discards its objects.", file=sys.stderr)
        while True:
            time.sleep(1)

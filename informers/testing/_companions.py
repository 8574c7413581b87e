"""What runs beside a real kube-apiserver whatever the options: a proxy, and a keeper."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path

from informers.testing import _keeper, _loopback_proxy

# They need only the standard library, so they start quickly, and the folder that they lie in is not searched.
_PYTHON = (sys.executable, "-I", "-S")


def proxy_command(address: Path) -> list[str]:
    return [*_PYTHON, _loopback_proxy.__file__, str(address)]


def keeper_command(port: int, authority: Path, token_file: Path, gate: Path | None) -> list[str]:
    return [*_PYTHON, _keeper.__file__, str(port), str(authority), str(token_file), str(gate or "")]


def held_back(command: list[str], gate: Path) -> list[str]:
    """A process that turns into `command` when a line is written to `gate`. Its id stays the same."""
    os.mkfifo(gate)
    return ["/bin/sh", "-c", 'read -r line <"$0" && exec "$@"', str(gate), *command]


def egress_flag(file: Path, *, urls: Path, cluster: Path) -> str:
    """Makes the server dial through Unix sockets: one for URLs, and one for nodes, pods and Services."""
    selections = [
        {
            "name": name,
            "connection": {"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": str(at)}}},
        }
        for name, at in (("controlplane", urls), ("cluster", cluster))
    ]
    named = {"apiVersion": "apiserver.k8s.io/v1beta1", "kind": "EgressSelectorConfiguration"}
    file.write_text(json.dumps(named | {"egressSelections": selections}))
    return f"--egress-selector-config-file={file}"

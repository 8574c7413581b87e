"""What runs beside a real kube-apiserver whatever the options: a proxy, and a keeper of default accounts."""

from __future__ import annotations

import json
import sys
from pathlib import Path

from informers.testing import _default_accounts, _loopback_proxy

# They need only the standard library, so they start quickly, and the folder that they lie in is not searched.
_PYTHON = (sys.executable, "-I", "-S")


def proxy_command(address: Path) -> list[str]:
    return [*_PYTHON, _loopback_proxy.__file__, str(address)]


def accounts_command(port: int, authority: Path, token_file: Path) -> list[str]:
    return [*_PYTHON, _default_accounts.__file__, str(port), str(authority), str(token_file)]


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

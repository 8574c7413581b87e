"""Where a real kube-apiserver ends up when it dials a node, a pod or a Service.

Their addresses are made up, so the server is told to send all such connections through a proxy, which is a
Unix socket in a private folder. It forwards nothing: a kubelet answers for nodes, and the rest is refused.
"""

from __future__ import annotations

import functools
import http.client
import socket
import ssl
from pathlib import Path

from informers._base.errors import InformerError
from informers.testing._fake.http import HttpServer
from informers.testing._fake.messages import Request, Response
from informers.testing._fake.pod_logs import TEXT, kubelet_log
from informers.testing._loopback_proxy import REFUSAL
from informers.testing._nodes.logs import NoLog
from informers.testing._nodes.remote import RemoteNodes
from informers.testing._plain import Object

_LONGEST_LINE = 4096
_ONLY_LOGS = (
    b"ControlPlane's simulated kubelet serves only logs. Use a cluster with real nodes for this test."
)


class SimulatedNetwork:
    def __init__(self, folder: Path, certificate: Path) -> None:
        self.nodes: RemoteNodes | None = None
        self._certificate = certificate
        self.address = folder / "network"
        listener = socket.create_server(str(self.address), family=socket.AF_UNIX)
        self.close = HttpServer({"": self._serve}, listener, self._greet).close

    def _greet(self, connection: socket.socket) -> socket.socket:
        with connection.makefile("rb") as request:
            address = request.readline(_LONGEST_LINE).decode("latin-1").removeprefix("CONNECT ")
            http.client.parse_headers(request)
        host = address.partition(" ")[0].rpartition(":")[0].strip("[]")
        try:
            is_a_node = self.nodes is not None and self.nodes.has_address(host)
        except InformerError:  # the cluster is closing
            is_a_node = False
        if not is_a_node:
            connection.sendall(f"HTTP/1.1 {REFUSAL}\r\nContent-Length: 0\r\n\r\n".encode())
            raise ConnectionRefusedError
        connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        return with_tls(connection, self._certificate)

    def _serve(self, request: Request) -> Response:
        match request.path.split("/"):
            case ["", "containerLogs", namespace, name, container] if self.nodes:
                latest = functools.partial(_pod, self.nodes, namespace, name)
                if (pod := latest()) is None:
                    return Response(f'pod "{name}" does not exist'.encode(), 404, TEXT)
                try:
                    return kubelet_log(self.nodes.kubelet._logs, pod, container, request.query, latest)
                except NoLog as why:
                    return Response(str(why).encode(), 400, TEXT)
        return Response(_ONLY_LOGS, 501, TEXT)


def with_tls(connection: socket.socket, certificate: Path) -> socket.socket:
    """The connection itself stays open, so that its server can still shut it down."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    return context.wrap_socket(connection.dup(), server_side=True)


def _pod(nodes: RemoteNodes, namespace: str, name: str) -> Object | None:
    try:
        return nodes.pod(namespace, name)
    except InformerError:  # the server is restarting or closing
        return None

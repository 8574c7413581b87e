"""Plain requests, for setting benchmarks up and as their floor."""

import base64
import json
from pathlib import Path

import msgspec
import urllib3

PAGE = 500


class Page(msgspec.Struct):
    metadata: dict
    items: list[msgspec.Raw]


def authority_of(cluster):
    return base64.b64decode(cluster["certificate-authority-data"]).decode()


class Direct:
    def __init__(self, kubeconfig):
        config = json.loads(Path(kubeconfig).read_text())
        cluster, token = config["clusters"][0]["cluster"], config["users"][0]["user"]["token"]
        self._headers = {"Authorization": f"Bearer {token}"}
        self._pool = urllib3.connection_from_url(
            cluster["server"], ca_cert_data=authority_of(cluster), maxsize=4
        )

    def send(self, method, path, body=None, headers=None, **options):
        media = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = self._headers | {"Content-Type": media} | (headers or {})
        reply = self._pool.request(method, path, body=body and json.dumps(body), headers=headers, **options)
        if reply.status >= 300:
            raise RuntimeError(f"{method} {path}: {reply.status} {reply.data[:300]!r}")
        return reply

    def pages(self, path="/api/v1/pods"):
        token = ""
        while token is not None:
            page = msgspec.json.decode(
                self.send("GET", f"{path}?limit={PAGE}&continue={token}").data, type=Page
            )
            token = page.metadata.get("continue")
            yield page

    def watch(self, path, version):
        """Lines. The server sends each as one chunk, or as several if it is long."""
        line = b""
        for chunk in self.send(
            "GET", f"{path}?watch=1&resourceVersion={version}", preload_content=False
        ).read_chunked():
            line += chunk
            if line.endswith(b"\n"):
                yield line
                line = b""

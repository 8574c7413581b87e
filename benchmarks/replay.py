"""Serves a recording over TLS, at next to no cost: python -m benchmarks.replay FOLDER COPIES KUBECONFIG

As the real server does, it pages, compresses for a client that asks, and sends its replies in chunks.
POST /play?count= releases updates. /expire?count= ends the watches with a 410 instead of sending them,
and /reset goes back to the start.
"""

import base64
import bisect
import contextlib
import functools
import gzip
import json
import re
import ssl
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

import trustme

from benchmarks.direct import PAGE

_VERSION = re.compile(rb'"resourceVersion":"(\d+)"')
_UID = re.compile(rb'"uid":"([^"]+)"')
_EVENT_START = b'{"type":"MODIFIED","object":{"kind":"Pod","apiVersion":"v1",'
_EXPIRED = b'{"type":"ERROR","object":{"kind":"Status","status":"Failure","reason":"Expired","code":410}}\n'
# Without these, a client would take a quiet watch for a broken one, and check its cache during a measure.
_BOOKMARK = (
    b'{"type":"BOOKMARK","object":{"apiVersion":"v1","kind":"Pod","metadata":{"resourceVersion":"%d"}}}\n'
)
_BOOKMARK_EVERY = 30


def _chunk(data):
    return b"%x\r\n%b\r\n" % (len(data), data)


def _chunked(body):
    return b"".join(_chunk(body[at : at + 4096]) for at in range(0, len(body), 4096)) + _chunk(b"")


def _copy(item, number):
    """Another pod, in namespaces and apps of its own."""
    if not number:
        return item
    item = item.replace(b"app-", b"a%02d-" % number).replace(b'"team-', b'"te%02d-' % number)
    return re.sub(rb'"uid":"..', b'"uid":"%02d' % number, item, count=1)


class Recording:
    def __init__(self, folder, copies):
        items = (folder / "items").read_bytes().splitlines()
        self.items = [_copy(item, number) for number in range(copies) for item in items]
        self.events = (folder / "events").read_bytes().splitlines(keepends=True)
        self.chunks = [_chunk(event) for event in self.events]
        self.versions = [int(_VERSION.search(event)[1]) for event in self.events]
        self.changed = threading.Condition()
        self.played = self.expiries = 0
        self.warm()

    def warm(self):
        for start in range(0, len(self.items), PAGE):
            self.page(self.played, start, PAGE, True)

    @functools.lru_cache(maxsize=2)  # noqa: B019 (there is one recording)
    def state(self, played):
        updated = (b"{" + event.removeprefix(_EVENT_START)[:-2] for event in self.events[:played])
        by_uid = {_UID.search(item)[1]: item for item in updated}
        return [by_uid.get(_UID.search(item)[1], item) for item in self.items]

    @functools.cache  # noqa: B019
    def page(self, played, start, limit, compressed):
        items = self.state(played)
        end = start + (limit or len(items))
        metadata = {"resourceVersion": str(self.versions[played - 1] if played else self.versions[0] - 1)}
        metadata |= {"continue": f"{played}-{end}"} if end < len(items) else {}
        head = (
            b'{"kind":"PodList","apiVersion":"v1","metadata":%b,"items":['
            % json.dumps(metadata, separators=(",", ":")).encode()
        )
        body = head + b",".join(items[start:end]) + b"]}\n"
        return _chunked(gzip.compress(body, 1) if compressed else body)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        recording, (path, _, query) = self.server.recording, self.path.partition("?")
        with recording.changed:
            options = dict(parse_qsl(query))
            recording.played = 0 if path == "/reset" else recording.played + int(options["count"])
            if path != "/play":
                recording.warm()
                recording.expiries += 1
            recording.changed.notify_all()
        self._reply(_chunked(b"{}"))

    def do_GET(self):
        recording, options = self.server.recording, dict(parse_qsl(self.path.partition("?")[2]))
        if (
            "sendInitialEvents" in options
        ):  # as a server without streaming lists does, and client-go then lists
            self.send_error(422)
            return
        if options.get("watch", "").lower() in ("true", "1"):
            with contextlib.suppress(OSError):
                self._watch(recording, options)
            return
        played, start = map(int, options.get("continue", f"{recording.played}-0").split("-"))
        compressed = "gzip" in self.headers.get("Accept-Encoding", "")
        self._reply(recording.page(played, start, int(options.get("limit", 0)), compressed), compressed)

    def _reply(self, body, compressed=False):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Transfer-Encoding", "chunked")
        if compressed:
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        self.wfile.write(body)

    def _watch(self, recording, options):
        sent, expiries = (
            bisect.bisect(recording.versions, int(options["resourceVersion"])),
            recording.expiries,
        )
        end = time.monotonic() + int(options.get("timeoutSeconds", 3600))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        while time.monotonic() < end and expiries == recording.expiries:
            if sent < recording.played:
                self.wfile.write(recording.chunks[sent])
                sent += 1
                continue
            with recording.changed:
                if sent >= recording.played and expiries == recording.expiries:
                    is_quiet = not recording.changed.wait(min(end - time.monotonic(), _BOOKMARK_EVERY))
                    if is_quiet and "allowWatchBookmarks" in options:
                        version = recording.versions[sent - 1] if sent else recording.versions[0] - 1
                        self.wfile.write(_chunk(_BOOKMARK % version))
        self.wfile.write(_chunk(_EXPIRED) * (expiries != recording.expiries) + b"0\r\n\r\n")


def main(folder, copies, kubeconfig):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.socket, server.recording = (
        tls.wrap_socket(server.socket, server_side=True),
        Recording(folder, copies),
    )
    server.handle_error = lambda *_: None  # contenders exit without a goodbye
    cluster = {
        "server": f"https://127.0.0.1:{server.server_port}",
        "certificate-authority-data": base64.b64encode(authority.cert_pem.bytes()).decode(),
    }
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "replay",
        "contexts": [{"name": "replay", "context": {"cluster": "replay", "user": "replay"}}],
        "clusters": [{"name": "replay", "cluster": cluster}],
        "users": [{"name": "replay", "user": {"token": "unchecked"}}],
    }
    kubeconfig.write_text(json.dumps(config))
    print("ready", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]))

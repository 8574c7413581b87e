"""About the least that a Python informer can do: no retries, no indexes, no guarantees. It is the floor."""

import http.client
import json
import queue
import ssl
import threading
import zlib
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import msgspec
import zstandard

from benchmarks.direct import PAGE, Page, authority_of


class Metadata(msgspec.Struct, rename="camel", gc=False):
    name: str
    namespace: str
    uid: str
    resource_version: str
    labels: dict[str, str] | None = None


class Status(msgspec.Struct, gc=False):
    phase: str = ""


class Head(msgspec.Struct, gc=False):
    metadata: Metadata
    status: msgspec.Raw


class Event(msgspec.Struct, gc=False):
    type: str
    object: Head


class Lean:
    all = None

    def __init__(self, kubeconfig):
        config = json.loads(Path(kubeconfig).read_text())
        cluster, token = config["clusters"][0]["cluster"], config["users"][0]["user"]["token"]
        tls = ssl.create_default_context(cadata=authority_of(cluster))
        self._connection = http.client.HTTPSConnection(urlsplit(cluster["server"]).netloc, context=tls)
        self._headers = {"Authorization": f"Bearer {token}", "Accept-Encoding": "gzip"}
        self._objects, self._compressor = {}, None

    def sync(self, count):
        decode, token = msgspec.json.Decoder(Head).decode, ""
        while token is not None:
            reply = self._get(f"limit={PAGE}&continue={token}")
            body = reply.read()
            page = msgspec.json.decode(
                zlib.decompress(body, 31) if reply.headers["Content-Encoding"] else body, type=Page
            )
            if self._compressor is None:
                samples = b"".join(page.items[:: PAGE // 8])
                dictionary = zstandard.ZstdCompressionDict(samples, dict_type=zstandard.DICT_TYPE_RAWCONTENT)
                self._compressor = zstandard.ZstdCompressor(level=1, dict_data=dictionary)
            for item in page.items:
                self._store(decode(item).metadata, item)
            token, self._version = page.metadata.get("continue"), page.metadata["resourceVersion"]
        assert len(self._objects) == count

    def on_update(self, handler):
        statuses, reply = queue.SimpleQueue(), self._get(f"watch=1&resourceVersion={self._version}")

        def read():
            decode = msgspec.json.Decoder(Event).decode
            for line in reply:
                head = decode(line).object
                self._store(head.metadata, line)
                statuses.put(head.status)

        def handle():
            decode = msgspec.json.Decoder(Status).decode
            while True:
                handler(SimpleNamespace(status=decode(statuses.get())))

        for work in (read, handle):
            threading.Thread(target=work, daemon=True).start()

    def _get(self, query):
        self._connection.request("GET", f"/api/v1/pods?{query}", headers=self._headers)
        return self._connection.getresponse()

    def _store(self, metadata, document):
        packed = bytes(memoryview(self._compressor.compress(document)))
        self._objects[f"{metadata.namespace}/{metadata.name}"] = metadata, packed

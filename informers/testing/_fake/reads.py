"""Lists and watches."""

from __future__ import annotations

import base64
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from informers._base.errors import SelectorError
from informers._base.time import Deadline
from informers._objects.paths import as_text
from informers._selectors.fields import parse_fields
from informers._selectors.labels import parse_labels
from informers.testing._fake.messages import Object, Refusal, Request, bad_request, invalid
from informers.testing._fake.registry import Served
from informers.testing._fake.storage import Storage, Write

_PARTIAL = {"kind": "PartialObjectMetadata", "apiVersion": "meta.k8s.io/v1"}
_WATCH_PULSE = 0.1


class Query:
    """One list or watch request."""

    def __init__(self, storage: Storage, served: Served, namespace: str | None, request: Request) -> None:
        self._storage = storage
        self._served = served
        self._namespace = namespace
        self._options = request.query
        self._metadata_only = "as=PartialObjectMetadata" in request.accept
        try:
            self._labels = parse_labels(request.query.get("labelSelector"))
            self._terms = parse_fields(request.query.get("fieldSelector")).terms
        except SelectorError as error:
            raise bad_request(str(error)) from None
        self._selectable = {"metadata.name": ""} | served.selectable
        if served.kind.type.namespaced:
            self._selectable["metadata.namespace"] = ""
        for term in self._terms:
            if term.path not in self._selectable:
                raise bad_request(f"field label not supported: {term.path}")

    def page(self) -> Object:
        limit = max(self._number("limit"), 0)
        version, after = self._start_of_page(limit)
        if self._options.get("resourceVersion") == "0":
            limit = 0  # as a real server does when it answers from its cache
        snapshot = self._storage.snapshot(version, self._served.resource)
        rest = [(key, stored) for key, stored in snapshot if key > after and self._selects(stored)]
        page = rest[: limit or None]
        metadata: Object = {"resourceVersion": str(version)}
        if len(page) < len(rest):
            metadata["continue"] = base64.urlsafe_b64encode(
                msgspec.json.encode([version, page[-1][0]])
            ).decode()
        named = _PARTIAL if self._metadata_only else self._served.type_fields
        typed = self._served.custom or self._metadata_only
        items = [self._shown(stored) if typed else stored for _, stored in page]
        return {**named, "kind": f"{named['kind']}List", "metadata": metadata, "items": items}

    def watch(self, still_served: Callable[[], bool]) -> Iterator[list[Object]]:
        if "resourceVersionMatch" in self._options or "sendInitialEvents" in self._options:
            raise invalid(
                "sendInitialEvents is forbidden for watch unless the WatchList feature gate is enabled"
            )
        version, existing = self._number("resourceVersion"), []
        if not version:
            version = self._storage.version
            snapshot = self._storage.snapshot(version, self._served.resource)
            existing = [self._event("ADDED", stored) for _, stored in snapshot if self._selects(stored)]
        return self._stream(
            existing, version, Deadline(max(self._number("timeoutSeconds"), 0) or None), still_served
        )

    def _stream(
        self, existing: list[Object], version: int, deadline: Deadline, still_served: Callable[[], bool]
    ) -> Iterator[list[Object]]:
        storage = self._storage
        yield existing
        over = False
        while not over:
            with storage.changed:
                if storage.version <= version:
                    storage.changed.wait(min(_WATCH_PULSE, deadline.remaining))
                expired = not storage.remembers(version)
                writes = storage.since(version, self._served.resource)
                over = storage.closed or deadline.passed or not still_served()
                since, version = version, max(version, storage.version)
            if expired:
                yield [
                    {
                        "type": "ERROR",
                        "object": Refusal(410, "Expired", f"too old resource version: {since}").status,
                    }
                ]
                return
            yield [event for write in writes if (event := self._event_for(write))]
        if deadline.passed and self._options.get("allowWatchBookmarks", "").lower() == "true":
            yield [self._event("BOOKMARK", {"metadata": {"resourceVersion": str(version)}})]

    def _start_of_page(self, limit: int) -> tuple[int, str]:
        given, match = self._options.get("resourceVersion"), self._options.get("resourceVersionMatch")
        token, current = self._options.get("continue"), self._storage.version
        if match and (
            token or not given or match not in ("Exact", "NotOlderThan") or (match, given) == ("Exact", "0")
        ):
            raise invalid(f"resourceVersionMatch: Forbidden: {match!r} does not go with these options")
        version, after = self._number("resourceVersion"), ""
        if token:
            if version:
                raise bad_request("specifying resource version is not allowed when using continue")
            try:
                version, after = msgspec.json.decode(base64.urlsafe_b64decode(token), type=tuple[int, str])
            except (msgspec.DecodeError, ValueError):
                raise bad_request("invalid continue token") from None
        elif version > current:
            raise Refusal(
                504, "Timeout", f"Timeout: Too large resource version: {version}, current: {current}"
            )
        elif not version or match == "NotOlderThan" or not (match or limit):
            version = current
        if not self._storage.remembers(version):
            raise Refusal(410, "Expired", "The resourceVersion for the provided list is too old.")
        return version, after

    def _number(self, option: str) -> int:
        try:
            return int(self._options.get(option) or 0)
        except ValueError:
            raise bad_request(f"{option}: Invalid value: {self._options[option]!r}") from None

    def _selects(self, stored: Object) -> bool:
        metadata = stored["metadata"]
        return (
            self._namespace in (None, metadata.get("namespace"))
            and self._labels.matches(metadata.get("labels"))
            and all((self._field(stored, term.path) == term.value) == term.equal for term in self._terms)
        )

    def _field(self, stored: Object, path: str) -> str:
        value: Any = stored
        for step in path.split("."):
            value = value.get(step) if isinstance(value, dict) else None
        return self._selectable[path] if value is None else "".join(as_text([value]))

    def _event_for(self, write: Write) -> Object | None:
        old, new = (stored if stored and self._selects(stored) else None for stored in (write.old, write.new))
        if new is not None:
            return self._event("MODIFIED" if old else "ADDED", new)
        if old is not None:
            return self._event(
                "DELETED", old | {"metadata": old["metadata"] | {"resourceVersion": str(write.version)}}
            )
        return None

    def _event(self, event_type: str, stored: Object) -> Object:
        return {"type": event_type, "object": self._shown(stored)}

    def _shown(self, stored: Object) -> Object:
        if self._metadata_only:
            return {**_PARTIAL, "metadata": stored["metadata"]}
        return self._served.type_fields | stored

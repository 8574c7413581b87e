"""ConfigMaps and Secrets."""

from __future__ import annotations

import base64
import json

from informers.testing._fake.errors import FieldErrors, bad_value, not_allowed, problem, required
from informers.testing._fake.kinds.metadata import immutable
from informers.testing._fake.kinds.names import data_key, syntax_problems
from informers.testing._fake.kinds.rules import Rules
from informers.testing._plain import Object

_MOST_BYTES = 1024 * 1024
_NEEDED_KEYS = {
    "kubernetes.io/dockercfg": [".dockercfg"],
    "kubernetes.io/dockerconfigjson": [".dockerconfigjson"],
    "kubernetes.io/ssh-auth": ["ssh-privatekey"],
    "kubernetes.io/tls": ["tls.crt", "tls.key"],
}


def _data_problems(new: Object, old: Object | None, size: int, whole: str) -> FieldErrors:
    for section in ("data", "binaryData"):
        for key in new.get(section, ()):
            yield from syntax_problems(f"{section}[{key}]", key, data_key)
    if size > _MOST_BYTES:
        yield problem(whole, "Too long", f"may not be more than {_MOST_BYTES} bytes")
    for field in ("immutable", "data", "binaryData") if old and old.get("immutable") else ():
        if old and new.get(field) != old.get(field):
            yield not_allowed(field, "field is immutable when `immutable` is set")


def _decoded_size(data: Object) -> int:
    return sum(len(base64.b64decode(value)) for value in data.values())


class ConfigMaps(Rules):
    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        text, binary = new.get("data", {}), new.get("binaryData", {})
        size = sum(len(value.encode()) for value in text.values()) + _decoded_size(binary)
        yield from _data_problems(new, old, size, "[]")
        for key in text.keys() & binary.keys():
            yield bad_value(f"data[{key}]", key, "duplicate of key present in binaryData")


class Secrets(Rules):
    selectable = {"type": ""}

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        if old:
            yield from immutable(new, old, "", "type")
        data = new.get("data", {})
        if (
            new["type"].startswith("kubernetes.io/docker")
            and (key := f".{new['type'].partition('/')[2]}") in data
        ):
            try:
                json.loads(base64.b64decode(data[key]))
            except ValueError:
                yield bad_value(f"data[{key}]", "<secret contents redacted>", "must be JSON")
        yield from _data_problems(new, old, _decoded_size(data), "data")
        yield from (required(f"data[{key}]") for key in _NEEDED_KEYS.get(new["type"], ()) if key not in data)

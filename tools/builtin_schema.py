"""Writes the table of built-in types from a real kube-apiserver: python -m tools.builtin_schema

`types` is the server's OpenAPI without its prose, plus what only the program itself holds:

    x-pointer  a zero value is kept, as `replicas: 0` is and `hostNetwork: false` is not
    x-always   the field is shown even when it is not set
    x-numbers  the field's protobuf number, after those of the structs that embed it

`kinds` names the type of each kind that can be listed or that the fake takes. `others` are the resources
that the fake lacks. Afterwards run `python -m tools.builtin_kinds`.
"""

import contextlib
import json
import re
import zlib
from collections import defaultdict
from pathlib import Path

import urllib3

from informers._client.resource_type import version_path
from informers.testing import ControlPlane
from informers.testing._fake.registry import BUILT_IN, REVIEWS
from informers.testing._fake.schema.protobuf import fields_of

TABLE = Path(__file__).parents[1] / "informers/_schema/builtin.json"

_KINDS = [
    *((served.api_version, name) for name, served in (BUILT_IN | REVIEWS).items()),
    ("authentication.k8s.io/v1", "TokenRequest"),
    ("autoscaling/v1", "HorizontalPodAutoscaler"),
    ("autoscaling/v1", "Scale"),
    ("events.k8s.io/v1", "Event"),
    ("policy/v1", "Eviction"),
    ("v1", "Binding"),
    ("v1", "DeleteOptions"),
]
_OPAQUE = {"x-kubernetes-preserve-unknown-fields": True, "x-kubernetes-map-type": "atomic"}
# Types with a JSON form of their own.
_SPECIAL = {
    "Quantity": {"format": "quantity"},
    "IntOrString": {"format": "int-or-string"},
    "Time": {"type": "string", "format": "date-time"},
    "MicroTime": {"type": "string", "format": "micro-time"},
    "JSONSchemaPropsOrArray": {"$ref": "apiextensions.v1.JSONSchemaProps"},
}
# A struct tag does not say whose it is. Where two types disagree, the one that requires the field shows it,
# and so do these.
_ALSO_SHOWN = {
    "core.v1.TypedLocalObjectReference": ["apiGroup"],
    "core.v1.TypedObjectReference": ["apiGroup"],
    "apiextensions.v1.CustomResourceDefinitionStatus": ["conditions"],
    "discovery.v1.EndpointSlice": ["ports"],
}
_KEPT = re.compile("type|format|enum|x-kubernetes-(list|map|patch)-.*")
_GZIP_HEADER = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\xff"
_GO_TAG = re.compile(rb'json:"([\w$-]+)([,\w]*)"[^`\0]{0,80}?protobuf:"\w+,(\d+)')
_GOGO_NULLABLE, _REPEATED = 65001, 3


def short(name):
    return ".".join(name.split(".")[-3:]).removeprefix("#/components/schemas/")


def all_of(message, number):
    return [value for found, value in fields_of(message) if found == number]


class Program:
    """The protobuf descriptors and struct tags that are compiled into kube-apiserver."""

    def __init__(self, path):
        content = Path(path).read_bytes()
        self.messages = {}
        for header in re.finditer(re.escape(_GZIP_HEADER), content):
            with contextlib.suppress(zlib.error):
                file = zlib.decompressobj(31).decompress(content[header.start() : header.start() + 2**18])
                if b"k8s.io/" in file[:12]:
                    package = all_of(file, 2)[0].decode()
                    for message in all_of(file, 4):
                        name = short(f"{package}.{all_of(message, 1)[0].decode()}")
                        self.messages[name] = [dict(fields_of(field)) for field in all_of(message, 2)]
        self.omits = defaultdict(set)
        for name, options, number in _GO_TAG.findall(content):
            self.omits[name.decode(), int(number)].add(b"omitempty" in options)

    def fields(self, message, properties, outer=()):
        """By folded name: the numbers, and whether it is a pointer."""
        found, names = {}, {fold(name) for name in properties}
        for field in self.messages[message]:
            numbers, name = (*outer, field[3]), fold(field[1].decode())
            if name in names:
                is_pointer = field[4] != _REPEATED and dict(fields_of(field[8])).get(_GOGO_NULLABLE, 1)
                found[name] = numbers, bool(is_pointer)
            elif (inner := short(field.get(6, b"").decode())) in self.messages:
                found = self.fields(inner, properties, numbers) | found
        return found


def fold(name):
    return re.sub(r"\W", "", name.replace("x-kubernetes", "x").replace("xKubernetes", "x")).lower()


class Types:
    def __init__(self, schemas, program):
        self.schemas, self.program, self.found = schemas, program, {}

    def reference(self, name):
        source = self.schemas[name]
        if "properties" not in source:
            return dict(_SPECIAL.get(name.rpartition(".")[2], _OPAQUE))
        if name not in self.found:
            self.found[name] = self.plain(source)
            facts = self.program.fields(name, source["properties"])
            self.found[name]["properties"] = {
                field: self.field(field, name, *facts.get(fold(field), ((), False)))
                for field in source["properties"]
            }
        return {"$ref": name}

    def plain(self, source):
        kept = {key: value for key, value in source.items() if _KEPT.fullmatch(key)}
        if target := source.get("allOf", [source])[0].get("$ref"):
            kept = self.reference(short(target)) | kept
        return kept | {
            key: self.plain(source[key]) for key in ("items", "additionalProperties") if key in source
        }

    def field(self, name, owner, numbers, is_pointer):
        source = self.schemas[owner]["properties"][name]
        field = self.plain(source)
        if not numbers:
            return field
        omits = self.program.omits[name, numbers[-1]]
        expected = [*self.schemas[owner].get("required", ()), *_ALSO_SHOWN.get(owner, ())]
        is_shown = omits == {False} or (False in omits and name in expected)
        if field.get("format") in ("quantity", "int-or-string", "date-time", "micro-time") or "$ref" in field:
            is_shown = (is_shown or not is_pointer) and name != "creationTimestamp"
        elif not is_pointer and field.get("type") in ("string", "integer", "boolean"):
            is_shown = is_shown and source.get("default") in ("", 0)
        facts = {"default": source.get("default"), "x-pointer": is_pointer, "x-always": is_shown}
        return field | {key: value for key, value in facts.items() if value} | {"x-numbers": list(numbers)}


def build(plane):
    user = json.loads(plane.kubeconfig.read_text())["users"][0]["user"]
    options = {"ca_certs": str(plane._authority), "headers": {"Authorization": f"Bearer {user['token']}"}}
    with urllib3.connection_from_url(plane.url, **options) as pool:
        version = pool.request("GET", "/version").json()["gitVersion"]
        groups = pool.request("GET", "/apis").json()["groups"]
        versions = ["v1", *(served["groupVersion"] for group in groups for served in group["versions"])]
        schemas, others, wanted = {}, {}, set(_KINDS)
        for api_version in versions:
            path = version_path(api_version)
            document = pool.request("GET", f"/openapi/v3{path}").json()
            schemas |= {short(name): schema for name, schema in document["components"]["schemas"].items()}
            for entry in pool.request("GET", path).json()["resources"]:
                if "/" not in entry["name"] and (api_version, entry["kind"]) not in _KINDS:
                    others.setdefault(api_version, {})[entry["name"]] = entry["kind"]
                    if "list" in entry["verbs"]:
                        wanted.add((api_version, entry["kind"]))
    types = Types(schemas, Program(plane._server_program))
    kinds = {
        f"{api_version} {named['kind']}": types.reference(name)["$ref"]
        for name, schema in schemas.items()
        for named in schema.get("x-kubernetes-group-version-kind", ())
        if ((api_version := f"{named['group']}/{named['version']}".lstrip("/")), named["kind"]) in wanted
    }
    return {"version": version, "kinds": kinds, "others": others, "types": types.found}


def render(table):
    """One type a line, so that a new release of Kubernetes gives a diff that can be read."""

    def lines(entries):
        return ",\n".join(
            f'"{key}":{json.dumps(entries[key], separators=(",", ":"))}' for key in sorted(entries)
        )

    parts = (f'"{part}":{{\n{lines(table[part])}\n}}' for part in ("kinds", "others", "types"))
    return f'{{"version":"{table["version"]}",\n' + ",\n".join(parts) + "}\n"


if __name__ == "__main__":
    with ControlPlane() as plane:
        TABLE.write_text(render(build(plane)))

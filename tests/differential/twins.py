"""Sends each request to the fake and to a real server, and fails where the replies differ.

UIDs and versions are renamed in the order in which they first appear, and named back in requests. So a
test reads as if there were one server, and a version that moves on one side only is a difference.
"""

import json
import re
from dataclasses import dataclass
from urllib.parse import urlencode

from tests.differential.samples import GROUP
from tests.support.cluster import Cluster, unique

JSON = "application/json"
JSON_PATCH, MERGE, STRATEGIC = (
    f"application/{name}-patch+json" for name in ("json", "merge", "strategic-merge")
)
APPLY = "application/apply-patch+yaml"

# Stands for every time that a server set. Tests write theirs in 2020.
NOW = "2099-01-01T00:00:00Z"
_TIME = re.compile(r"20(?!20)\d\d-\d\d-\d\dT\d\d:\d\d:\d\dZ")
_UID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ADDRESS = re.compile(r"\b10\.0\.\d+\.\d+\b")
_VOLUME = re.compile(r"(?<=kube-api-access-)\w{5}\b")
_ALIAS = re.compile(r"(?:uid|version|token|address|volume)-alias-\d+")


@dataclass
class Reply:
    status: int
    body: object
    warnings: list

    def __getitem__(self, field):
        return self.body[field]

    @property
    def version(self):
        return self.body["metadata"]["resourceVersion"]

    @property
    def names(self):
        return [item["metadata"]["name"] for item in self.body["items"] or ()]


class Side:
    def __init__(self, server, namespace):
        self.cluster = Cluster(server, namespace)
        self._aliases = {}

    def send(self, method, path, body, query, headers, **options):
        target = (
            path
            + "?" * bool(query)
            + urlencode({key: self._restored(str(value)) for key, value in query.items()})
        )
        data = (
            body
            if body is None or isinstance(body, bytes)
            else self._restored(json.dumps(body, separators=(",", ":")))
        )
        return self.cluster.raw(method, target, data, {"User-Agent": "twins/1"} | headers, **options)

    def reply(self, response):
        warnings = sorted(line for line in response.headers.getlist("Warning") if "unknown field" in line)
        is_json = "json" in response.headers["Content-Type"]
        return Reply(response.status, self.renamed(response.json()) if is_json else response.data, warnings)

    def renamed(self, value, field=""):
        if isinstance(value, list):
            # Their order goes by the second in which each was written.
            return [
                self.renamed(item)
                for item in (sorted(value, key=_manager) if field == "managedFields" else value)
            ]
        if isinstance(value, dict):
            if "items" in value or "rows" in value:
                return self._renamed_list(value)
            return {self.renamed(key): self.renamed(value[key], key) for key in sorted(value)}
        if not isinstance(value, str):
            return (
                "a port"
                if field in ("nodePort", "healthCheckNodePort") and not 30000 <= value <= 30080
                else value
            )
        if field in ("resourceVersion", "continue") and value:
            return (
                self._alias("token", value, is_new=True)
                if field == "continue"
                else self._alias("version", value)
            )
        value = _ADDRESS.sub(lambda address: self._alias("address", address[0]), value)
        value = _VOLUME.sub(lambda suffix: self._alias("volume", suffix[0]), value)
        return _UID.sub(lambda uid: self._alias("uid", uid[0]), _TIME.sub(NOW, value))

    def _renamed_list(self, value):
        # A list's version moves with the real server's own writes, so it gets a new name each time.
        metadata = dict(value.get("metadata") or {})
        version = metadata.pop("resourceVersion", None)
        renamed = {key: self.renamed(value[key], key) for key in sorted(value) if key != "metadata"}
        if "metadata" in value:
            own = {"resourceVersion": self._alias("version", version, is_new=True)} if version else {}
            renamed["metadata"] = self.renamed(metadata) | own
        return renamed

    def _alias(self, kind, value, is_new=False):
        key = (kind, value, len(self._aliases) if is_new else None)
        return self._aliases.setdefault(key, f"{kind}-alias-{len(self._aliases)}")

    def _restored(self, text):
        values = {alias: key[1] for key, alias in self._aliases.items()}
        return _ALIAS.sub(lambda alias: values[alias[0]], text)


def _manager(entry):
    return [entry.get(field, "") for field in ("operation", "manager", "apiVersion", "subresource")]


def _comparable(reply, compare):
    """Errors agree in "status" (and reason), in "details" too, or in "all". A 422's message never counts."""
    if reply.status < 400 or not isinstance(reply.body, dict):
        return reply.status, reply.warnings, reply.body
    if compare == "status":
        return reply.status, reply.body.get("reason")
    details = dict(reply.body.get("details") or {})
    causes = sorted(
        {(cause.get("field", ""), cause.get("reason", "")) for cause in details.pop("causes", ())}
    )
    message = reply.body["message"] if compare == "all" and reply.status != 422 else None
    return reply.status, reply.body.get("reason"), details, causes, message


def _differences(fake, real, path=""):
    if path.endswith("managedFields") and isinstance(fake, list) and isinstance(real, list):
        fake, real = ({str(_manager(entry)): entry for entry in entries} for entries in (fake, real))
    if isinstance(fake, dict) and isinstance(real, dict):
        for key in sorted(fake.keys() | real.keys()):
            yield from _differences(fake.get(key, "(absent)"), real.get(key, "(absent)"), f"{path}.{key}")
    elif isinstance(fake, list | tuple) and isinstance(real, list | tuple) and len(fake) == len(real):
        for index, pair in enumerate(zip(fake, real, strict=True)):
            yield from _differences(*pair, f"{path}[{index}]")
    elif fake != real or type(fake) is not type(real):
        yield f"{path}: the fake has {str(fake)[:700]}, and the real server {str(real)[:700]}"


class Twins:
    def __init__(self, fake, real, definitions=()):
        """The real server has the `definitions` already. Most tests need none, so the fake gets them late."""
        self._definitions = definitions
        self.namespace = unique("twins")
        self.fake, self.real = self.sides = Side(fake, self.namespace), Side(real, self.namespace)

    def close(self):
        for side in self.sides:
            side.cluster.close()

    def _define_for(self, path):
        if GROUP in path and self._definitions:
            self.fake.cluster.server.apply(self._definitions)
            self._definitions = ()

    def path(self, plural="configmaps", name=None, api="/api/v1"):
        return self.real.cluster.path(plural, name, api=api)

    def send(
        self,
        method,
        path,
        body=None,
        content_type=JSON,
        *,
        accept=JSON,
        expect=None,
        compare="all",
        headers=None,
        **query,
    ):
        self._define_for(path)
        headers = {"Content-Type": content_type, "Accept": accept, **(headers or {})}
        fake, real = (side.reply(side.send(method, path, body, query, headers)) for side in self.sides)
        differences = "\n".join(_differences(_comparable(fake, compare), _comparable(real, compare)))
        request = f"{method} {path} {query} {content_type} {body}"[:500]
        errors = [
            reply["message"] for reply in (fake, real) if reply.status >= 400 and isinstance(reply.body, dict)
        ]
        assert not differences, f"{request}\n{differences}\n{errors}"
        assert expect in (None, real.status), f"{request}\nboth: {str(real)[:700]}"
        return real

    def verdict(self, method, path, body=None, content_type=JSON, **query):
        """A reply's status, message and warnings, which must agree to the letter. It is a dry run."""
        self._define_for(path)
        query, headers = {"dryRun": "All"} | query, {"Content-Type": content_type}
        fake, real = (
            (
                reply.status,
                reply.json().get("message", ""),
                [
                    line
                    for line in reply.headers.getlist("Warning")
                    if "olicy" in line or "PodSecurity" in line
                ],
            )
            for reply in (side.send(method, path, body, query, headers) for side in self.sides)
        )
        assert fake == real, f"{body}\nfake: {fake}\nreal: {real}"
        return real

    def apply(self, objects):
        for side in self.sides:
            side.cluster.server.apply(objects, namespace=self.namespace)

    def get(self, path, expect=200, **options):
        return self.send("GET", path, expect=expect, **options)

    def post(self, path, body, expect=201, **options):
        return self.send("POST", path, body, expect=expect, **options)

    def put(self, path, body, expect=200, **options):
        return self.send("PUT", path, body, expect=expect, **options)

    def patch(self, path, body, content_type=MERGE, expect=200, **options):
        return self.send("PATCH", path, body, content_type, expect=expect, **options)

    def delete(self, path, body=None, expect=200, **options):
        return self.send("DELETE", path, body, expect=expect, **options)

    def watch(self, path, until, accept=JSON, **query):
        """The events up to the first for which `until` holds."""

        def events(side):
            response = side.send(
                "GET", path, None, {"watch": "true", **query}, {"Accept": accept}, preload_content=False
            )
            try:
                assert response.status == 200, response.data
                seen = []
                for line in response:
                    seen.append(side.renamed(json.loads(line)))
                    if until(seen[-1]):
                        return seen
                raise AssertionError(f"the watch ended after {seen}")
            finally:
                response.close()
                response.release_conn()

        fake, real = map(events, self.sides)
        assert not (differences := list(_differences(fake, real))), "\n".join(differences)
        return real


def named(name, kind=None):
    return lambda event: event["object"]["metadata"].get("name") == name and kind in (None, event["type"])

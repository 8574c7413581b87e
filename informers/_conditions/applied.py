"""`applied`: would applying this manifest change the object? It is worked out with read rights alone.

Three versions of each field are compared: as the manifest gives it, as the server would store that, with its
defaults and in its own spelling, and as the object has it. A field that the manifest gives must be as the
server would store it. One that it does not give is a difference only if the deployer set it, as applying
would then remove it.
"""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from informers._base.errors import ConfigError
from informers._base.text import printable
from informers._base.time import go_duration
from informers._conditions import context, status
from informers._conditions.deployer import LAST_APPLIED, Deployer
from informers._conditions.differences import Difference, described
from informers._conditions.verdict import MET, State, Verdict
from informers._manifests.references import Reference
from informers._objects.plain import to_plain
from informers._objects.resource import Resource
from informers._schema.decoding import Decoder, Undecodable
from informers._schema.defaults import DEFAULTS, TEMPLATE_GENERATION
from informers._schema.fields import Field, parts_of, same, step_of
from informers._schema.model import ANYTHING, Object, Schema, custom, schema_of_kind
from informers._schema.pruning import Pruner
from informers._schema.quantity import amount_of

NO_MANIFEST = (
    "applied compares an object with its manifest. Give factory.wait_until the manifest, or informers wait "
    "the flag -f. For an object that has only a name, use matches."
)
_REWRITTEN = (
    "If a webhook or controller rewrites such a field, put its value into the manifest. "
    "To accept any spec, pass --any-spec or any_spec=True."
)
_RENDERED_ANEW = (
    "If the chart renders this value at random, wait for what Helm last installed instead: "
    "helm get manifest {0} -n {1} | informers wait -n {1} -f -"
)
_RELEASE = "meta.helm.sh/release-name", "meta.helm.sh/release-namespace"
# Others write these, so a manifest that was exported from a cluster has outdated ones.
_BOOKKEEPING = {LAST_APPLIED, TEMPLATE_GENERATION, "deployment.kubernetes.io/revision"}
# Labels and annotations that deployers add to a manifest by themselves.
_ADDED_BY_TOOLS = re.compile(
    r"(meta\.helm\.sh|(helm|kustomize)\.toolkit\.fluxcd\.io)/(name|namespace|release-.*|checksum)"
    r"|kapp\.k14s\.io/.*|applyset\.kubernetes\.io/part-of"
    r"|argocd\.argoproj\.io/(tracking-id|instance|installation-id)|kubectl\.kubernetes\.io/restartedAt"
    r"|kubernetes\.io/change-cause|config\.k8s\.io/owning-inventory|skaffold\.dev/run-id"
)
# Where a manifest leaves these empty, the server or a controller fills them in, or they keep their value.
_KEPT = {
    "ServiceSpec": "clusterIP clusterIPs ipFamilies ipFamilyPolicy healthCheckNodePort",
    "ServicePort": "nodePort",
    "PodSpec": "serviceAccount serviceAccountName",
    "PersistentVolumeClaimSpec": "volumeName",
    "NamespaceSpec": "finalizers",
    "WebhookClientConfig": "caBundle",
    "APIServiceSpec": "caBundle",
}
# These defaults depend on other fields, and stay when those change. In an inexact record they look removed.
_OLD_DEFAULTS: dict[str, tuple[Any, ...]] = {
    "f:imagePullPolicy": ("Always", "IfNotPresent"),
    "f:policyTypes": (["Ingress"], ["Ingress", "Egress"]),
    "f:rollingUpdate": ({"maxUnavailable": 1, "maxSurge": 0},),
}
# These mean what their absence means. The first comes from the default metric of autoscaling/v2.
_IMPLIED = ("f:targetCPUUtilizationPercentage", 80), ("f:partition", 0)
# Lists that are replaced whole, but to which admission or a controller adds.
_ADDED_TO = {("Pod", "f:spec", "f:tolerations"), ("Node", "f:spec", "f:taints")}


class ServerSchemas(Protocol):
    """What the server publishes for one API version."""

    def of_kind(self, kind: str) -> Object | None: ...
    def lacks(self, type_name: str, field: str, or_is_alpha: bool) -> bool: ...


Fetch: TypeAlias = Callable[[str, str], ServerSchemas | None]


def manifests_of(pairs: Iterable[tuple[str, Reference]], fetch: Fetch, any_spec: bool) -> dict[str, Manifest]:
    """For one wait. An object with a UID only names what is waited for, unless `applied` is asked for."""
    # Of an object that comes twice, the last manifest counts, as it does for kubectl.
    named = dict(sorted((p for p in pairs if p[1].content is not None), key=lambda pair: not pair[1].uid))
    contents = {key: to_plain(each.content, partial=True) for key, each in named.items()}
    definitions, fetch = dict[tuple[str, str], Object](), functools.cache(fetch)
    for each in contents.values():
        with contextlib.suppress(KeyError, TypeError):
            for version in each["spec"]["versions"] if each["kind"] == "CustomResourceDefinition" else ():
                kind = f"{each['spec']['group']}/{version['name']}", each["spec"]["names"]["kind"]
                definitions[kind] = version["schema"]["openAPIV3Schema"]
    required = {key for key, each in named.items() if not (any_spec or each.uid)}
    return {key: Manifest(each, key in required, definitions, fetch) for key, each in contents.items()}


@dataclass(repr=False)  # it may be a Secret's
class Manifest:
    """What one object should be."""

    _content: Object
    is_required: bool
    """Whether `ready` and its like ask for it too."""
    _definitions: Mapping[tuple[str, str], Object]
    """The schemas of the CRDs that are deployed with it. The server may still have older ones."""
    _fetch: Fetch
    _last: tuple[Resource, Verdict] | None = None

    def verdict(self, resource: Resource) -> Verdict:
        """It is STALE where they differ, as the object's status then speaks of another version."""
        if self._last is None or self._last[0] is not resource:
            differences = list(self._differences(resource))
            reason = described(differences, is_secret=resource._kind_info.is_secret)
            advice = _advice(resource, differences)
            self._last = resource, Verdict(State.STALE, reason, advice=advice) if differences else MET
        return self._last[1]

    def _differences(self, resource: Resource) -> Iterator[Difference]:
        kind, given, live = (resource.api_version, resource.kind), self._content, resource.to_dict()
        schema, server = schema_of_kind(*kind), functools.partial(self._fetch, *kind)
        if not schema.name:
            found = self._definitions.get(kind) or ((published := server()) and published.of_kind(kind[1]))
            schema = custom(found) if found else schema
        if resource.kind == "ClusterRole" and given.get("aggregationRule"):
            given, live = given | {"rules": None}, live | {"rules": None}
        store = Decoder(DEFAULTS, keeps_unknown=True).decode if schema.name else Pruner(defaults=True).prune
        try:
            stored = store(given, schema)
        except Undecodable as error:
            problem = printable(str(error))
            raise ConfigError(f"No server would take this manifest of {resource!r}: {problem}") from None
        deployer = Deployer(given, live, schema)
        if resource._kind_info.is_secret and (texts := given.get("stringData")):
            # Taking a key out of stringData leaves it in the data, where a plain write has recorded it.
            if not (deployer.is_exact or given.get("data")):
                deployer.fields -= {each for each in deployer.written if each[0] == "f:data"}
            given = given | {"data": (given.get("data") or {}) | texts, "stringData": None}
        comparison = _Comparison(resource.kind, deployer, schema, server)
        return comparison.differences(_content(given), _content(stored), _content(live), schema, ())


def applied(resource: Resource) -> Verdict:
    if (manifest := context.current().manifest) is None:
        raise ConfigError(NO_MANIFEST)
    verdict = manifest.verdict(resource)
    advice = "" if verdict.advice is _REWRITTEN else verdict.advice  # any_spec would not turn this off
    own = MET if verdict is MET else Verdict(State.UNMET, verdict.reason, advice=advice)
    return status.being_deleted(resource) or own


def _content(whole: Object) -> Object:
    """Without what applying never sets."""
    metadata = {key: whole["metadata"].get(key) for key in ("labels", "annotations", "finalizers")}
    annotations = metadata["annotations"] or {}
    metadata["annotations"] = {key: annotations[key] for key in annotations if key not in _BOOKKEEPING}
    return whole | {"apiVersion": None, "kind": None, "status": None, "metadata": metadata}


def _advice(resource: Resource, differences: list[Difference]) -> str:
    release = [resource.metadata.annotations.get(key) for key in _RELEASE]
    places = {"f:annotations", "f:caBundle", *["f:data"] * resource._kind_info.is_secret}
    may_be_random = all(each.expected and each.found and places & set(each.field) for each in differences)
    return _RENDERED_ANEW.format(*release) if all(release) and may_be_random else _REWRITTEN


class _Comparison:
    """Walks one object. `is_whole` says that a value lies within one that applying replaces as a whole."""

    def __init__(
        self, kind: str, deployer: Deployer, root: Schema, server: Callable[[], ServerSchemas | None]
    ) -> None:
        self._server = server
        self._kind, self._deployer, self._is_built_in = kind, deployer, bool(root.name)
        self._has_schema = self._is_built_in or bool(root.source.get("type"))

    def differences(
        self, given: Any, stored: Any, live: Any, schema: Schema, field: Field, is_whole: bool = False
    ) -> Iterator[Difference]:
        if field in self._deployer.scaled or self._is_the_tools(field, live, given) or same(stored, live):
            return
        is_pruned = stored is None and isinstance(given, dict | list) and not (given and self._is_built_in)
        if given is None or is_pruned:
            for each in self._removals(stored, live, schema, field, is_whole):
                yield Difference(field, given, live) if given == [] and each.field == field else each
        elif live is None and self._was_dropped(stored, schema, field):
            return
        elif isinstance(stored, dict | list) and isinstance(live, type(stored) | None):
            compare = self._in_record if isinstance(stored, dict) else self._in_list
            inner = [*compare(given, stored, live or type(stored)(), schema, field, is_whole)]  # type: ignore[arg-type]
            inner = [] if live is None and field[-1][0] == "k" else inner  # an item is missing as a whole
            is_missing = live is None and (schema.is_pointer or not self._is_built_in or field[-1][0] == "k")
            yield from inner or [Difference(field, given, None)] * is_missing
        elif self._is_built_in or not _mean_the_same(stored, live, schema, field):
            yield Difference(field, given, live)

    def _in_record(
        self, given: Object, stored: Object, live: Object, schema: Schema, field: Field, is_whole: bool
    ) -> Iterator[Difference]:
        is_whole = is_whole or (schema.is_atomic_map and self._replaces(given, field))
        if self._deployer.is_apply and self._is_verbatim(schema):  # there a null is a value like any other
            nulls = {name: "null" for name in given | live if given.get(name) is live.get(name) is None}
            given, stored, live = ({k: nulls.get(k, v) for k, v in e.items()} for e in (given, stored, live))
        for name in given | live:
            if given.get(name) or name not in _kept_in(schema):
                parts = given.get(name), stored.get(name), live.get(name), schema.field(name) or ANYTHING
                found = [*self.differences(*parts, place := (*field, f"f:{name}"), is_whole)]
                if found and (name in live or not self._is_too_new(schema, parts[3], place)):
                    yield from found

    def _is_too_new(self, holder: Schema, schema: Schema, field: Field) -> bool:
        """A server drops a field that its release does not have, or has behind a closed feature gate."""
        server = self._server() if holder.name and self._is_built_in else None
        was_sent = schema.is_pointer and any(each[: len(field)] == field for each in self._deployer.written)
        return server is not None and server.lacks(holder.name, field[-1][2:], was_sent)

    def _is_verbatim(self, schema: Schema) -> bool:
        """Whether it is a free-form part that nobody respells, such as the values for a chart."""
        return schema.keeps_unknown and not self._is_built_in and self._deployer.rewritten <= {"f:metadata"}

    def _in_list(
        self,
        given: list[Any],
        stored: list[Any],
        live: list[Any],
        schema: Schema,
        field: Field,
        is_whole: bool,
    ) -> Iterator[Difference]:
        items, given = schema.items or ANYTHING, given or stored  # an empty list may have a default
        if not is_whole and (found := parts_of(live, schema)) is not None:
            pairs = zip(given, stored, strict=True)
            wanted = {step: pair for pair in pairs for step in parts_of([pair[1]], schema) or ()}
            for step in wanted | found:
                parts = *wanted.get(step, (None, None)), found.get(step, [None])[0]
                yield from self.differences(*parts, items, (*field, step))
            # Only the order of the manifest's own items is its to decide.
            if [step for step in found if step in wanted] != [step for step in wanted if step in found]:
                yield Difference(field, given, live, "are in another order")
            if any(each is not found[step_of(each, schema)][0] and each not in stored for each in live):
                yield Difference(field, given, live, "differ in an item whose key repeats")
            return
        is_whole = is_whole or ((self._kind, *field) not in _ADDED_TO and self._replaces(given, field))
        if len(live) == len(stored):
            for index, parts in enumerate(zip(given, stored, live, strict=True)):
                yield from self.differences(*parts, items, (*field, f"i:{index}"), is_whole)
            return
        rest = iter(live)  # others have added items, among which the manifest's must come in order
        fitting = (
            any(not any(self.differences(*pair, each, items, (*field, "i:"))) for each in rest)
            for pair in zip(given, stored, strict=True)
        )
        if is_whole or not all(fitting):
            yield Difference(field, given, live or None)

    def _removals(
        self, default: Any, live: Any, schema: Schema, field: Field, is_whole: bool
    ) -> Iterator[Difference]:
        """For what the manifest does not give."""
        deployer, is_exact = self._deployer, self._deployer.is_exact and not is_whole
        if live is None or (not is_exact and self._may_be_default(live, schema, field)):
            return
        if parts := parts_of(live, schema):
            defaults, kept = parts_of(default, schema) or {}, _kept_in(schema)
            found = list[Difference]()
            for step, (value, inner) in parts.items():
                if step[2:] not in kept:
                    usual = defaults.get(step, [None])[0]
                    found += self.differences(None, usual, value, inner, (*field, step), is_whole)
            is_one_thing = default is None and not (schema.values or schema.items) and len(field) > 1
            yield from [Difference(field, None, live, "is still set")] if found and is_one_thing else found
        elif (is_whole or field in deployer.fields) and (live != {} or not schema.values):
            yield Difference(field, None, live, "is still set")

    def _replaces(self, given: Any, field: Field) -> bool:
        """Whether all that an atomic value has beyond the manifest is the deployer's own."""
        if last := self._deployer.last_manifest:
            return not same(last.get(field), given)
        return field not in self._deployer.others or field in self._deployer.fields

    def _may_be_default(self, live: Any, schema: Schema, field: Field) -> bool:
        if self._is_built_in:
            is_old = not self._deployer.is_first_spec and live in _OLD_DEFAULTS.get(field[-1], ())
            return schema is ANYTHING or is_old or (field[-1], live) in _IMPLIED
        # A webhook that is written in Go adds an empty object for each struct that the manifest lacks.
        is_struct = bool(schema.properties) and not schema.is_atomic_map
        return live == {} and is_struct and any(step[0] == "i" for step in field)

    def _was_dropped(self, stored: Any, schema: Schema, field: Field) -> bool:
        """Whether the object lacks a field although it has been given it."""
        deployer = self._deployer
        is_recorded = field in deployer.written or schema.list_type in ("map", "set")  # an empty one never is
        if deployer.is_apply and stored in ({}, []) and is_recorded:
            return not schema.is_atomic_map  # the apply that takes the last part out of a value drops it
        if self._is_built_in:  # a feature gate is off. Other fields are recorded even where they are empty
            return field in deployer.written and not (deployer.is_apply or schema.is_always_shown)
        # An operator's own write leaves most empty values out.
        was_given = field in deployer.last_manifest and same(deployer.last_manifest[field], stored)
        is_respelt = bool(deployer.rewritten) and not (deployer.is_first_spec or self._is_verbatim(schema))
        was_left_out = is_respelt and (was_given or not deployer.last_manifest)
        return not stored and (was_left_out or not self._has_schema)

    def _is_the_tools(self, field: Field, live: Any, given: Any) -> bool:
        if field[-3:-1] not in (("f:metadata", "f:labels"), ("f:metadata", "f:annotations")):
            return False
        key, is_top = field[-1][2:], len(field) == 3
        # Helm and Argo CD each set a common label, even over the manifest's own value.
        is_argos = key == "app.kubernetes.io/instance" and "argocd" in self._deployer.name
        is_helms = (key, live) == ("app.kubernetes.io/managed-by", "Helm")
        is_overwritten = (is_argos and live is not None) or is_helms
        return (is_top and is_overwritten) or (given is None and bool(_ADDED_BY_TOOLS.fullmatch(key)))


def _kept_in(schema: Schema) -> list[str]:
    return _KEPT.get(schema.name.rpartition(".")[2], "").split()


def _mean_the_same(stored: Any, live: Any, schema: Schema, field: Field) -> bool:
    """An operator's own write turns 1h into 1h0m0s, and 0.5 into 500m."""
    is_quantity = schema.source.get("x-kubernetes-int-or-string") and "pattern" in schema.source
    read = amount_of if is_quantity or field[-2:-1] in (("f:requests",), ("f:limits",)) else go_duration
    with contextlib.suppress(ValueError):
        return read(str(stored)) == read(str(live))
    return False

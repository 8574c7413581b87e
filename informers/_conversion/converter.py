"""The versions of one kind, and the way from each to each."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self, TypeAlias

from informers._base import names
from informers._base.arguments import require_plain_function, require_type
from informers._base.errors import ConfigError
from informers._base.text import printable, quoted
from informers._conversion.answering import Answerer
from informers._conversion.errors import ConversionError, RoundTripError
from informers._conversion.hiding import without_values
from informers._conversion.round_trip import differences, parts
from informers._conversion.rules import Object, broken_rule, describe, plain
from informers._conversion.serving import Gateway, Serving
from informers._objects.resource import Resource

Conversion: TypeAlias = Callable[[dict[str, Any]], dict[str, Any]]
_CHANGED = "A round trip changed objects. A version that lacks a field can carry it in an annotation."
_PARTIAL = "During a server-side apply any field may be missing or null, even a required one."


class Converter(Serving):
    """Converts between a kind's versions. Each spoke has a function to the hub and one from it."""

    def __init__(self, *, group: str, kind: str, hub: str = "v1") -> None:
        if not isinstance(group, str) or names.subdomain(group):
            raise ConfigError(
                f"group must be the CRD's, like 'example.com', with no version, not {quoted(group)}."
            )
        if not isinstance(kind, str) or names.dns_1035_label(kind.lower()):
            raise ConfigError(f"kind must be the CRD's, like 'Widget', not {quoted(kind)}.")
        self._group, self._kind, self._hub = group, kind, _checked_version(hub)
        self._gateway = Gateway(Answerer({(group, kind): self.convert}))
        self._to_hub: dict[str, Conversion] = {}
        self._from_hub: dict[str, Conversion] = {}

    @property
    def group(self) -> str:
        return self._group

    @property
    def kind(self) -> str:
        return self._kind

    @property
    def hub(self) -> str:
        return self._hub

    @property
    def versions(self) -> tuple[str, ...]:
        """The hub, and then the spokes."""
        return self.hub, *self._to_hub

    def spoke(self, version: str, *, to_hub: Conversion, from_hub: Conversion) -> Self:
        """Add a version. Each function gets a copy of the object, whose fields may be missing."""
        if _checked_version(version) in self.versions:
            raise ConfigError(
                f"{version} is already {'the hub' if version == self.hub else 'a spoke'} of {self.kind}."
            )
        require_plain_function(to_hub, "to_hub", "obj")
        require_plain_function(from_hub, "from_hub", "obj")
        self._from_hub[version], self._to_hub[version] = from_hub, to_hub
        return self

    def convert(self, obj: Mapping[str, Any] | Resource, version: str) -> dict[str, Any]:
        """Return a copy in `version`, which may include the group. Raises ConversionError."""
        current = _copy_of(obj)
        if current.get("kind") != self.kind:
            raise ConversionError(f"Cannot convert {describe(current)}: this converter is for {self.kind}.")
        source = self._version_in(current.get("apiVersion"), current)
        target = self._version_in(version if "/" in str(version) else f"{self.group}/{version}", current)
        if source not in (target, self.hub):
            current = self._step(current, self._to_hub[source], f"to_hub of {source}", self.hub)
        if target not in (source, self.hub):
            current = self._step(current, self._from_hub[target], f"from_hub of {target}", target)
        return current

    def check_round_trip(self, *objects: Mapping[str, Any] | Resource, partial: bool = True) -> None:
        """Take each to every other version and back. RoundTripError names each field that differs.

        With `partial`, each must also convert with fields left out, as it comes during a server-side apply.
        """
        if not objects or not self._to_hub:
            raise ConfigError("A round trip needs at least one object, and a converter with a spoke.")
        trips = []
        for original in (_copy_of(each, partial=True) for each in objects):
            own = self._version_in(original.get("apiVersion"), original)
            trips += [(original, own, other) for other in self.versions if other != own]
        changes = [
            (path, f"{describe(original)}, {own} to {other} and back: {path} {fate}")
            for original, own, other in trips
            for path, fate in differences(original, self.convert(self.convert(original, other), own))
        ]
        _raise_findings(_CHANGED, changes)
        if partial:
            _raise_findings(_PARTIAL, [each for trip in trips for each in self._failures_on_parts(*trip)])

    def __repr__(self) -> str:
        return f"<Converter for {self.kind}.{self.group}: {', '.join(self.versions)}>"

    def _failures_on_parts(self, original: Object, own: str, other: str) -> Iterator[tuple[str, str]]:
        for path, lack, part in parts(original):
            try:
                self.convert(self.convert(part, other), own)
            except ConversionError as error:
                yield path, f"{own} to {other} and back, {lack}: {error}"

    def _version_in(self, api_version: object, obj: Object) -> str:
        group, _, version = str(api_version).rpartition("/")
        if group != self.group or version not in self.versions:
            raise ConversionError(
                f"Cannot convert {describe(obj)} to or from {printable(str(api_version), 300)}: the "
                f"converter has {', '.join(self.versions)} of {self.group}. Add the version with spoke()."
            )
        return version

    def _step(self, original: Object, function: Conversion, role: str, version: str) -> Object:
        failure, api_version = f"Cannot convert {describe(original)}: {role}", f"{self.group}/{version}"
        try:
            result: object = function(_copy_of(original))
        except Exception as error:
            said = f"{type(error).__name__}: {without_values(str(error), original)}".removesuffix(": ")
            raise ConversionError(f"{failure} raised {printable(said, 2000)}") from error
        if inspect.iscoroutine(result):
            result.close()
        if isinstance(result, Mapping):
            result = plain(result, f"{failure} returned what is not JSON") | {"apiVersion": api_version}
        if problem_text := broken_rule(original, result, api_version):
            raise ConversionError(f"{failure} broke a rule: {problem_text}.")
        assert isinstance(result, dict)
        return result


def _raise_findings(summary: str, findings: list[tuple[str, str]]) -> None:
    if findings:
        lines = (f"  {printable(line)}" for _, line in findings)
        raise RoundTripError("\n".join([summary, *lines]), fields=[*dict(findings)])


def _checked_version(version: str) -> str:
    if not isinstance(version, str) or names.dns_1035_label(version):
        raise ConfigError(f"A version is a name like 'v1', with no group, not {quoted(version)}.")
    return version


def _copy_of(obj: Mapping[str, Any] | Resource, *, partial: bool = False) -> Object:
    if isinstance(obj, Resource):
        return obj.to_dict(partial=partial)
    require_type(obj, Mapping, "An object to convert is a dict or a Resource")
    return plain(obj, f"Cannot convert {describe(obj)}, which is not JSON")

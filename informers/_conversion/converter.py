"""The versions of one kind, and the way from each to each."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable, Mapping
from typing import Any, Self, TypeAlias

from informers._base import names
from informers._base.callbacks import require_plain_function
from informers._base.errors import ConfigError
from informers._base.remembered import remembered
from informers._base.text import printable
from informers._conversion.errors import ConversionError, RoundTripError
from informers._conversion.review import Status
from informers._conversion.round_trip import differences
from informers._conversion.rules import Object, broken_rule, describe
from informers._conversion.serving import AsgiApplication, WsgiApplication
from informers._conversion.webhook import Webhook
from informers._objects.resource import Resource

Conversion: TypeAlias = Callable[[dict[str, Any]], dict[str, Any]]


class Converter:
    """Converts between a kind's versions. Each spoke has a function to the hub and one from it."""

    def __init__(self, *, group: str, kind: str, hub: str = "v1") -> None:
        if not isinstance(group, str) or names.subdomain(group):
            raise ConfigError(f"group must be the CRD's, like 'example.com', with no version, not {group!r}.")
        if not isinstance(kind, str) or names.dns_1035_label(kind.lower()):
            raise ConfigError(f"kind must be the CRD's, like 'Widget', not {kind!r}.")
        self.group = group
        self.kind = kind
        self.hub = _checked_version(hub)
        self._to_hub: dict[str, Conversion] = {}
        self._from_hub: dict[str, Conversion] = {}

    @property
    def versions(self) -> tuple[str, ...]:
        """The hub, and then the spokes."""
        return self.hub, *self._to_hub

    def spoke(self, version: str, *, to_hub: Conversion, from_hub: Conversion) -> Self:
        """Each function gets a copy of the object, and returns a dict. It need not set apiVersion."""
        if _checked_version(version) in self.versions:
            raise ConfigError(
                f"{version} is already {'the hub' if version == self.hub else 'a spoke'} of {self.kind}."
            )
        require_plain_function(to_hub, "to_hub", "obj")
        require_plain_function(from_hub, "from_hub", "obj")
        self._from_hub[version], self._to_hub[version] = from_hub, to_hub
        return self

    def convert(self, obj: Mapping[str, Any] | Resource, version: str) -> dict[str, Any]:
        """A copy in `version`, which may have its group. Raises ConversionError."""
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

    def check_round_trip(self, *objects: Mapping[str, Any] | Resource) -> None:
        """Take each to every other version and back. RoundTripError names each field that differs."""
        if not objects or not self._to_hub:
            raise ConfigError("A round trip needs at least one object, and a converter with a spoke.")
        lines, fields = [], []
        for original in map(_copy_of, objects):
            own = self._version_in(original.get("apiVersion"), original)
            for other in (version for version in self.versions if version != own):
                for path, fate in differences(original, self.convert(self.convert(original, other), own)):
                    lines.append(
                        f"  {describe(original)}, {own} to {other} and back: {printable(f'{path} {fate}')}"
                    )
                    fields.append(path)
        if lines:
            advice = "A version with no place for a field can carry it in an annotation."
            raise RoundTripError(
                "\n".join([f"A round trip changed objects. {advice}", *lines]),
                fields=[*dict.fromkeys(fields)],
            )

    def review(self, review: Mapping[str, Any]) -> dict[str, Any]:
        """The reply to a ConversionReview, both in wire form. Whatever goes wrong is a Failure in it."""
        return self._webhook.review(review)

    @property
    def wsgi(self) -> WsgiApplication:
        return self._webhook.wsgi

    @property
    def asgi(self) -> AsgiApplication:
        return self._webhook.asgi

    def __repr__(self) -> str:
        return f"<Converter for {self.kind}.{self.group}: {', '.join(self.versions)}>"

    @remembered
    def _webhook(self) -> Webhook:
        return Webhook(self)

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
            raise ConversionError(f"{failure} raised {Status.from_exception(error).message}") from error
        if inspect.iscoroutine(result):
            result.close()
        if isinstance(result, Mapping):
            try:
                result = _plain(result) | {"apiVersion": api_version}
            except (TypeError, ValueError, RecursionError) as problem:
                raise ConversionError(f"{failure} returned what is not JSON: {problem}.") from None
        if problem_text := broken_rule(original, result, api_version):
            raise ConversionError(f"{failure} broke a rule: {problem_text}.")
        assert isinstance(result, dict)
        return result


def _checked_version(version: str) -> str:
    if not isinstance(version, str) or names.dns_1035_label(version):
        raise ConfigError(f"A version is a name like 'v1', with no group, not {version!r}.")
    return version


def _plain(obj: Mapping[str, Any]) -> Object:
    # Not msgspec, which would turn NaN into null and bytes into base64 without a word.
    copy: Object = json.loads(json.dumps(dict(obj), allow_nan=False))
    return copy


def _copy_of(obj: Mapping[str, Any] | Resource) -> Object:
    if isinstance(obj, Resource):
        return obj.to_dict()
    if not isinstance(obj, Mapping):
        raise ConfigError(f"An object to convert is a dict or a Resource, not {type(obj).__name__}.")
    try:
        return _plain(obj)
    except (TypeError, ValueError, RecursionError) as problem:
        raise ConversionError(f"Cannot convert {describe(obj)}, which is not JSON: {problem}.") from None

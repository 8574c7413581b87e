"""One version of one kind: how its bodies are read, and how its objects are stored and shown."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import NamedTuple

from informers._client.kinds import Kind
from informers._client.resource_type import ResourceType
from informers._schema.decoding import Decoder
from informers._schema.model import Schema, built_in, built_in_table, custom
from informers._schema.pruning import Pruner
from informers.testing._fake.errors import Subject
from informers.testing._fake.kinds.custom import Custom
from informers.testing._fake.kinds.definitions import storage_version
from informers.testing._fake.kinds.rules import Rules
from informers.testing._fake.status_defaults import ALL_DEFAULTS
from informers.testing._fake.webhooks import Webhooks
from informers.testing._plain import Object


class ServedResource:
    """A built-in kind in the version that is stored."""

    is_custom = is_being_removed = has_webhook = False

    def __init__(self, kind: Kind, rules: Rules) -> None:
        self.kind = kind
        self.rules = rules
        self.api_version = kind.type.api_version
        self.type_fields: Object = {"kind": kind.name, "apiVersion": self.api_version}
        self.singular = kind.name.lower()
        self.list_kind = f"{kind.name}List"
        self.resource = str(kind.type)
        """The same for all versions of a kind, which share their objects."""

    @functools.cached_property
    def schema(self) -> Schema:
        return built_in(built_in_table()["kinds"][f"{self.api_version} {self.kind.name}"])

    @functools.cached_property
    def blank(self) -> Object:
        """What a new object is compared with, to tell which fields its maker set."""
        blank: Object = Decoder().decode(self.type_fields, self.schema)
        return blank

    def first_status(self) -> Object | None:
        status: Object = Decoder(ALL_DEFAULTS).decode(None, self.schema.properties["status"])
        return status

    def subject(self, name: str) -> Subject:
        return Subject(self.kind.type.group, self.kind.type.plural, name)

    def kind_subject(self, name: str) -> Subject:
        return Subject(self.kind.type.group, self.kind.name, name)

    def decode(self, body: Object, *, is_applied: bool = False) -> tuple[Object, list[str]]:
        """A copy with defaults, and the unknown fields that it lacks."""
        decoder = Decoder(ALL_DEFAULTS)
        return self.type_fields | decoder.decode(body, self.schema), decoder.unknown

    def shown(self, stored: Object) -> Object:
        return stored

    def stored(self, shown: Object) -> Object:
        return shown

    def rehearse_apply(
        self,
        merged: Object,
        without_earlier: Callable[[Object, Schema], Object],
        earlier: str,
        versions: set[str],
    ) -> None:
        pass


class Mapping(NamedTuple):
    show: Callable[[Object], Object]
    store: Callable[[Object], Object]


class SecondVersion(ServedResource):
    def __init__(self, address: ResourceType, rules: Rules, first: ServedResource, mapping: Mapping) -> None:
        super().__init__(Kind(address, first.kind.name, first.kind.aliases), rules)
        self.resource = first.resource
        self._first = first
        self._mapping = mapping

    def kind_subject(self, name: str) -> Subject:
        return self._first.kind_subject(name)

    def shown(self, stored: Object) -> Object:
        return self.decode(self._mapping.show(stored) | self.type_fields)[0]

    def stored(self, shown: Object) -> Object:
        return self._first.decode(self._mapping.store(shown) | self._first.type_fields)[0]


class CustomVersion(ServedResource):
    is_custom = True

    def __init__(
        self, definition: Object, version: Object, webhooks: Webhooks, *, skip_cel_rules: bool
    ) -> None:
        self._webhooks, self.has_webhook = webhooks, webhooks.converts(definition)
        spec, names = definition["spec"], definition["spec"]["names"]
        address = ResourceType(
            group=spec["group"],
            version=version["name"],
            plural=names["plural"],
            namespaced=spec["scope"] == "Namespaced",
        )
        self._schemas = {
            f"{spec['group']}/{each['name']}": custom(each["schema"]["openAPIV3Schema"])
            for each in spec["versions"]
        }
        self.schema = self._schemas[address.api_version]
        super().__init__(
            Kind(address, names["kind"], tuple(names.get("shortNames", ()))),
            Custom(names, version, self.schema, skip_cel_rules=skip_cel_rules),
        )
        self.blank = self.type_fields
        self.singular, self.list_kind = names["singular"], names["listKind"]
        self.definition, self.version = definition, version
        self.is_being_removed = "deletionTimestamp" in definition["metadata"]
        self._stored_as = f"{spec['group']}/{(storage_version(definition) or version)['name']}"

    def decode(self, body: Object, *, is_applied: bool = False) -> tuple[Object, list[str]]:
        # After an apply, the real server lets nulls reach validation.
        pruner = Pruner(defaults=True, keeps_nulls=is_applied)
        return pruner.prune(body | {"metadata": body.get("metadata")}, self.schema), pruner.unknown

    def first_status(self) -> Object | None:
        """The status that was sent is dropped, and the defaults of the stored version then show."""
        status: Object | None = Pruner(defaults=True).prune({}, self.schema).get("status")
        return status

    def shown(self, stored: Object) -> Object:
        # A schema that has changed since the write shows on read, with no new version.
        if self.definition["metadata"]["generation"] > 1 and stored["apiVersion"] in self._schemas:
            stored = Pruner(defaults=True).prune(stored, self._schemas[stored["apiVersion"]])
        return self._converted(stored, self.api_version, defaults=False)

    def stored(self, shown: Object) -> Object:
        return self._converted(shown, self._stored_as, defaults=True)

    def rehearse_apply(
        self,
        merged: Object,
        without_earlier: Callable[[Object, Schema], Object],
        earlier: str,
        versions: set[str],
    ) -> None:
        """When an applier changes version, the real server converts the object without its earlier fields."""
        if self.has_webhook and earlier in self._schemas and earlier != self.api_version:
            part = without_earlier(self._converted(merged, earlier, defaults=False), self._schemas[earlier])
            for version in sorted(versions & self._schemas.keys() - {earlier}):
                self._webhooks.convert(self.definition, part, version)

    def _converted(self, value: Object, api_version: str, *, defaults: bool) -> Object:
        if value["apiVersion"] == api_version:
            return value
        if self.has_webhook:
            value = self._webhooks.convert(self.definition, value, api_version)
        pruner = Pruner(defaults=defaults)
        pruned: Object = pruner.prune(value | {"apiVersion": api_version}, self._schemas[api_version])
        if self.has_webhook:
            self._webhooks.note_pruning(value, pruner.unknown)
        return pruned

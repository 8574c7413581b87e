"""Create and update, in the order of the real server's steps. The caller holds the storage's lock."""

from __future__ import annotations

import random
import uuid

from informers._objects.identity import key_of
from informers._schema.decoding import Undecodable
from informers._schema.fields import Field, same
from informers.testing._clock import stamp
from informers.testing._fake.access.actions import Action
from informers.testing._fake.access.escalation import refuse_escalation
from informers.testing._fake.access.rights import authorize
from informers.testing._fake.attempts import Step
from informers.testing._fake.errors import FieldErrors, StatusError, Subject, bad_request, bad_value
from informers.testing._fake.kinds import metadata as metadata_rules
from informers.testing._fake.kinds.types import type_problems
from informers.testing._fake.options import WriteOptions
from informers.testing._fake.patches.fields import Difference
from informers.testing._fake.patches.owners import Manager, Owners, are_readable
from informers.testing._fake.served import ServedResource
from informers.testing._fake.state import State
from informers.testing._plain import Object

NAME_LETTERS = "bcdfghjklmnpqrstvwxz2456789"

_SET_BY_THE_SERVER = ("creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds")
_MODIFIED = "the object has been modified; please apply your changes to the latest version and try again"
# Not the module's generator: a test that seeds that one must neither repeat our names nor lose its numbers.
_random = random.Random()


class Writer:
    """Writes to the objects of one kind in one namespace, or to one subresource of theirs."""

    def __init__(
        self,
        state: State,
        served: ServedResource,
        namespace: str | None,
        options: WriteOptions,
        part: str = "",
    ) -> None:
        self.served = served
        self.options = options
        self.part = part
        self._state = state
        self._storage = state.storage
        self._rules = served.rules
        self._namespace = namespace

    def find(self, name: str) -> Object | None:
        stored = self._storage.get(self.served.resource, self._namespace, name)
        return stored and self.served.shown(stored)

    def get(self, name: str) -> Object:
        if found := self.find(name):
            return found
        raise self.served.subject(name).not_found()

    def create(self, body: Object) -> Object:
        new = self.read(body)
        self.note_owner(None, _unstamped(new))
        return self.insert(new)

    def replace(self, name: str, body: Object) -> tuple[Object, bool]:
        """The result, and whether it is new."""
        new = self.read(body, name)
        if self._rules.update_creates and not self.part and not self.find(name):
            new["metadata"].pop("resourceVersion", None)
            self.note_owner(None, new)
            return self.insert(new), True
        old = self.get(name)
        if (uid := new["metadata"].get("uid")) not in (None, old["metadata"]["uid"]):
            raise self.served.subject(name).conflict(
                f"Precondition failed: UID in precondition: {uid}, "
                f"UID in object meta: {old['metadata']['uid']}"
            )
        self.note_owner(old, new)
        return self.update(old, new), False

    def read(
        self, body: Object, name: str | None = None, *, is_patched: bool = False, is_applied: bool = False
    ) -> Object:
        """The body as the kind's type has it, checked against the URL."""
        self._check_type(body)
        kind, version = self.served.kind.name, self.served.kind.type.version
        try:
            new, unknown = self.served.decode(body, is_applied=is_applied)
            notes = [f'unknown field "{field}"' for field in sorted(unknown)]
            if notes and self.options.validation == "Strict":
                raise Undecodable(f"strict decoding error: {', '.join(notes)}")
        except Undecodable as error:
            if is_patched:
                raise Subject("", "").invalid([bad_value("patch", "...", str(error))]) from None
            raise bad_request(
                f'{kind} in version "{version}" cannot be handled as a {kind}: {error}'
            ) from None
        self.options.warnings.extend(notes if self.options.validation == "Warn" else ())
        metadata = new["metadata"]
        if self._namespace is None:
            metadata.pop("namespace", None)
        elif metadata.setdefault("namespace", self._namespace) != self._namespace:
            raise bad_request(
                "the namespace of the provided object does not match the namespace sent on the request"
            )
        if name is not None and metadata.get("name") != name:
            raise bad_request(
                f"the name of the object ({metadata.get('name', '')}) "
                f"does not match the name on the URL ({name})"
            )
        return new

    def owners(self, entries: list[Object]) -> Owners:
        ignored: list[Field] = [("f:status",)] if self._rules.has_status else []
        if self.part == "status":
            fixed = self._rules.fixed_by_status
            ignored = [("f:spec",), *(("f:metadata", f"f:{field}") for field in fixed or ())]
            if fixed is None and not self._rules.status_owns_metadata:
                ignored.append(("f:metadata",))
        return Owners(entries, (*ignored, ("f:metadata", "f:managedFields")))

    def note_owner(self, old: Object | None, new: Object) -> None:
        """Give the fields that this write changes to its manager."""
        entries = new["metadata"].pop("managedFields", [])
        if entries == [{}] and not self.part:
            entries = []  # the documented way to clear them
        elif self.part or not entries or not are_readable(entries):
            entries = old["metadata"].get("managedFields", []) if old else []
        # An object that has no managers gets none from an update.
        if entries or old is None:
            owners = self.owners(entries)
            before = (
                {**old, "metadata": old["metadata"] | {"managedFields": None}} if old else self.served.blank
            )
            manager = Manager("Update", self.options.manager, self.served.api_version, self.part)
            owners.record_update(manager, Difference(before, new, self.served.schema))
            owners.write_into(new)

    def insert(self, new: Object) -> Object:
        metadata = _unstamped(new)["metadata"]
        self._check_rights(new, None)
        self._check_place(metadata.get("name") or metadata.get("generateName", ""))
        self._admit(self._state.mutating, new, None)
        metadata |= {"uid": str(uuid.uuid4()), "creationTimestamp": stamp()}
        if "name" not in metadata and "generateName" in metadata:
            metadata["name"] = self._free_name(metadata["generateName"][:58])
        if self._rules.has_generation:
            metadata["generation"] = 1
        if self._rules.has_status and not self._rules.starts_with_given_status:
            _set_status(new, self.served.first_status())
        self._rules.fill_in(new, self._storage)
        name = metadata.get("name", "")
        self.served.kind_subject(name).check(self._problems(new, None))
        self._admit(self._state.validating, new, None)
        if metadata.pop("resourceVersion", "0") != "0" and not self.options.dry_run:
            raise StatusError(500, "", "resourceVersion should not be set on objects to be created")
        if taken := self._storage.get(self.served.resource, self._namespace, name):
            raise self.served.subject(name).exists(
                "object is being deleted: " * ("deletionTimestamp" in taken["metadata"])
            )
        return self._store(new)

    def update(self, old: Object, new: Object) -> Object:
        name, before = old["metadata"]["name"], old["metadata"]
        self._admit(self._state.mutating, new, old)
        self._check_rights(new, old)
        self._check_version(new["metadata"].get("resourceVersion", "0"), before)
        new = self._status_only(old, new) if self.part == "status" else self._all_but_status(old, new)
        metadata = new["metadata"]
        metadata.pop("generation", None)
        metadata |= {
            field: before[field]
            for field in (*_SET_BY_THE_SERVER, "generation", "resourceVersion")
            if field in before
        }
        metadata.setdefault("uid", before["uid"])
        is_counted = self._rules.has_generation and self.part != "status"
        if is_counted and not same(self._rules.counted(new), self._rules.counted(old)):
            metadata["generation"] += 1
        self.served.kind_subject(name).check(self._problems(new, old))
        self._admit(self._state.validating, new, old)
        if (
            "deletionTimestamp" in before
            and not before.get("deletionGracePeriodSeconds")
            and not self._rules.is_held(new)
        ):
            if not self.options.dry_run:
                self._storage.write(self.served.resource, key_of(self._namespace, name), None)
            return new
        if same(
            _timeless(self.served.stored(new)),
            _timeless(self._storage.get(self.served.resource, self._namespace, name)),
        ):
            return old
        return self._store(new)

    def _admit(self, steps: list[Step], new: Object, old: Object | None) -> None:
        self._state.admit(self.served, self.options, new, old, self.part, steps)

    def _check_rights(self, new: Object, old: Object | None) -> None:
        """Those that the request's verb and path do not settle."""
        user, address = self.options.user, self.served.kind.type
        name = "" if old is None and self.options.verb == "create" else new["metadata"]["name"]
        if old is None and name:
            namespace = self._namespace or (name if self.served.resource == "namespaces" else "")
            authorize(
                self._storage, user, Action("create", address.group, address.plural, "", namespace, name)
            )
        refuse_escalation(self._storage, user, new, old, name)

    def _check_type(self, body: Object) -> None:
        kind, api_version = body.get("kind"), body.get("apiVersion")
        if self.served.is_custom and not kind:
            raise bad_request("Object 'Kind' is missing in the body")
        if api_version != self.served.api_version and (api_version or self.served.is_custom):
            raise bad_request(
                f"the API version in the data ({api_version or ''}) does not match the expected API version "
                f"({self.served.api_version})"
            )
        if kind and kind != self.served.kind.name and not self.served.is_custom:
            raise bad_request(f"{kind} cannot be handled as a {self.served.kind.name}")

    def _check_place(self, name: str) -> None:
        subject = self.served.subject(name)
        if self.served.is_being_removed:
            raise subject.forbidden("create not allowed while custom resource definition is terminating")
        if self._namespace:
            namespace = self._storage.get("namespaces", None, self._namespace)
            if namespace is None:
                raise Subject("", "namespaces", self._namespace).not_found()
            if "deletionTimestamp" in namespace["metadata"]:
                message = f"namespace {self._namespace} is being terminated"
                raise subject.forbidden(
                    f"unable to create new content in namespace {self._namespace} "
                    "because it is being terminated",
                    causes=[
                        {"reason": "NamespaceTerminating", "message": message, "field": "metadata.namespace"}
                    ],
                )

    def _check_version(self, given: str, metadata: Object) -> None:
        subject = self.served.subject(metadata["name"])
        if not (given.isascii() and given.isdecimal()):
            raise StatusError(500, "", f'strconv.ParseUint: parsing "{given}": invalid syntax')
        if given == "0":
            if self._rules.update_needs_version:
                raise subject.invalid(
                    [bad_value("metadata.resourceVersion", 0, "must be specified for an update")]
                )
        elif given != metadata["resourceVersion"]:
            raise subject.conflict(_MODIFIED)

    def _free_name(self, prefix: str) -> str:
        while self.find(name := prefix + name_suffix()):
            pass
        return name

    def _all_but_status(self, old: Object, new: Object) -> Object:
        if self._rules.has_status:
            _set_status(new, old.get("status"))
        if self.part != "finalize":
            self._rules.carry_over(new, old, self._storage)
        return new

    def _status_only(self, old: Object, given: Object) -> Object:
        fixed = self._rules.fixed_by_status
        fixed = (
            tuple((old["metadata"] | given["metadata"]).keys() - {"managedFields"})
            if fixed is None
            else fixed
        )
        metadata = {field: value for field, value in given["metadata"].items() if field not in fixed}
        new = old | {
            "metadata": metadata
            | {field: old["metadata"][field] for field in fixed if field in old["metadata"]}
        }
        _set_status(new, given.get("status"))
        self._rules.carry_over_status(new, old)
        return new

    def _problems(self, new: Object, old: Object | None) -> FieldErrors:
        metadata = new["metadata"]
        if new["kind"] != self.served.kind.name:
            yield bad_value("kind", new["kind"], f"must be {self.served.kind.name}")
        if old is None:
            yield from metadata_rules.name_problems_of(metadata, self._rules.name_syntax)
        else:
            yield from metadata_rules.metadata_change_problems(metadata, old["metadata"])
        yield from metadata_rules.metadata_problems(metadata)
        if not self._rules.takes_plain_finalizers:
            yield from metadata_rules.plain_finalizer_problems(metadata)
        if old and self.part == "status":
            yield from self._rules.status_problems(new, old)
            return
        yield from self._rules.problems(new, old)
        if not self.served.is_custom:
            yield from type_problems(new | {"metadata": None, "status": None}, self.served.schema)

    def _store(self, new: Object) -> Object:
        for guard in self._state.guards:
            guard(self.served, new)
        stored = self.served.stored(new)
        if not self.options.dry_run:
            self._storage.write(
                self.served.resource, key_of(self._namespace, new["metadata"]["name"]), stored
            )
            for react in self._state.after_store:
                react(self.served, stored)
        return self.served.shown(stored)


def name_suffix() -> str:
    return "".join(_random.choices(NAME_LETTERS, k=5))


def _unstamped(new: Object) -> Object:
    for field in _SET_BY_THE_SERVER:
        new["metadata"].pop(field, None)
    return new


def _set_status(new: Object, status: Object | None) -> None:
    new.pop("status", None)
    if status is not None:
        new["status"] = status


def _timeless(value: Object | None) -> Object | None:
    """A write that would only refresh the times in managedFields is no write."""
    if value is None or "managedFields" not in value["metadata"]:
        return value
    entries = [entry | {"time": None} for entry in value["metadata"]["managedFields"]]
    entries.sort(
        key=lambda entry: [
            entry.get(field, "") for field in ("manager", "operation", "apiVersion", "subresource")
        ]
    )
    return value | {"metadata": value["metadata"] | {"managedFields": entries}}

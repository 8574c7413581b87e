"""`informers wait`."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Iterator
from typing import Any

from informers import ConfigError, InformerFactory, Resource, UnknownResourceError
from informers._base.text import printable, some
from informers._cli.arguments import files
from informers._cli.cluster import Target, connect, informer_for, targets
from informers._cli.goals import Goals
from informers._cli.outcome import recording
from informers._cli.progress import progress_display
from informers._client.kinds import Kind
from informers._conditions.by_kind import ByKind, KindPattern
from informers._conditions.condition import Condition, Needs, ignoring_generation, ready_made
from informers._manifests.references import Reference, awaited
from informers._runtime import pausing
from informers._runtime.clock import Deadline
from informers._selectors.fields import parse_fields
from informers._selectors.labels import parse_labels
from informers._selectors.selection import Selection
from informers._waits.call import Call, ProgressCallback
from informers._waits.criteria import Criteria
from informers._waits.object_set import wait_for_kinds
from informers.conditions import crash_looping, image_pull_failed

_BROKEN = crash_looping() | image_pull_failed
_FAIL_FAST = ready_made(_BROKEN._judge, _BROKEN._describe, _BROKEN, needs=Needs.PATIENCE)
_ABOUT_CONDITIONS = ("count", "at_least", "stable_for", "fail_fast", "ignore_generation", "logs")
_ONLY_FOR_KINDS = {
    "selector": "-l",
    "field_selector": "--field-selector",
    "count": "--count",
    "all_namespaces": "-A",
}


def run(options: argparse.Namespace) -> None:
    with recording(options.output, options.junit) as met:
        met += _wait(options)


def _wait(options: argparse.Namespace) -> list[Resource]:
    goals = Goals(options.goals or [])
    if goals.is_delete and (flag := next(_given(options, _ABOUT_CONDITIONS), None)):
        flag = f"--{flag.replace('_', '-')}"
        raise ConfigError(f"{flag} cannot be combined with --for delete, which waits until there are none.")
    if options.filename and options.targets:
        raise ConfigError("Name the objects either with -f or as arguments, and not both.")
    named = [] if options.filename else targets(options.targets)
    is_a_set = bool(options.filename) or (len(named) > 1 and named[0].name is not None)
    if is_a_set and (flag := next(_given(options, tuple(_ONLY_FOR_KINDS)), None)):
        raise ConfigError(f"{_ONLY_FOR_KINDS[flag]} needs a single kind, not a manifest or several names.")
    manifest = awaited(files(options), options.recursive, _warn) if options.filename else []
    with connect(options) as factory, progress_display() as on_progress:
        command = _Command(factory, options, manifest, on_progress)
        by_kind = None if goals.is_delete else goals.by_kind(command.pattern_for)
        condition = by_kind.condition() if by_kind else None
        if condition is not None and options.ignore_generation:
            condition = ignoring_generation(condition)
        if is_a_set:
            objects = manifest or [Reference(kind, name or "", None) for kind, name in named]
            met = command.wait_for_set(objects, condition)
        else:
            met = command.wait_for_selection(named, condition)
    _print_result(met, by_kind, options)
    return met


def _given(options: argparse.Namespace, names: tuple[str, ...]) -> Iterator[str]:
    given = {name: getattr(options, name) for name in names}
    return (name for name, value in given.items() if value is not None and value is not False)


def _warn(text: str) -> None:
    print(f"informers: warning: {printable(text)}", file=sys.stderr, flush=True)


class _Command:
    """One run of the command, whose steps share a deadline."""

    def __init__(
        self,
        factory: InformerFactory,
        options: argparse.Namespace,
        manifest: list[Reference],
        on_progress: ProgressCallback,
    ) -> None:
        self._factory, self._options, self._on_progress = factory, options, on_progress
        self._deadline, self._logs = Deadline(options.timeout or None), options.logs or 0
        self._in_manifest = {self._group_and_kind(reference) for reference in manifest}

    def pattern_for(self, text: str) -> KindPattern:
        """A manifest's own kinds come first, as their CRDs may not be installed yet."""
        fitting = [each for each in self._in_manifest if KindPattern.of(text).fits(*each)]
        if len(fitting) > 1:
            return KindPattern.of(text)
        group, kind = fitting[0] if fitting else _group_and_name(self._resolve(text))
        return KindPattern(kind.lower(), group)

    def wait_for_set(self, objects: list[Reference], condition: Condition | None) -> list[Resource]:
        skipped = self._skipped()
        kept = [each for each in objects if not (skipped and _fits_any(skipped, self._group_and_kind(each)))]
        _require_some(kept)
        self._require_namespace(kept)
        common = {"namespace": self._options.namespace, **self._common()}
        if condition is None:
            self._factory.wait_until_gone(kept, **common)
            return []
        met = self._factory.wait_until(
            condition, kept, any_spec=self._options.any_spec, logs=self._logs, **common, **self._criteria()
        )
        self._require_namespace(kept)  # the scope of a kind whose CRD came late is known only now
        return met

    def _require_namespace(self, objects: list[Reference]) -> None:
        """Refuses a -n that the manifest overrules throughout. Charts often put a few objects elsewhere."""
        asked = self._options.namespace
        if asked and any(each.namespace not in (None, asked) for each in objects):
            namespaced = set(filter(self._may_be_namespaced, {each.resource for each in objects}))
            places = {each.namespace or asked for each in objects if each.resource in namespaced}
            if places and asked not in places:
                problem = f"-n says {asked}, but the manifest puts its objects in {some(sorted(places), 5)}"
                raise ConfigError(f"{printable(problem)}. Use the right manifest, or leave out -n.")

    def _may_be_namespaced(self, kind: str | type[Any]) -> bool:
        try:
            return self._resolve(str(kind)).type.namespaced
        except UnknownResourceError:
            return True

    def wait_for_selection(self, named: list[Target], condition: Condition | None) -> list[Resource]:
        resolver, options, skipped = self._factory._registry.resolver, self._options, self._skipped()
        asked = [kind for target in named for kind in resolver.resolve_all(target.kind, self._deadline)]
        kinds = [kind for kind in dict.fromkeys(asked) if not _fits_any(skipped, _group_and_name(kind))]
        _require_some(kinds)
        is_category = len(asked) > 1 or named[0].kind.strip().lower() in asked[0].categories
        if is_category and named[0].name:
            raise ConfigError(f"{printable(named[0].kind)} stands for several kinds, and so takes no name.")
        if is_category:
            return self._wait_for_kinds(kinds, condition)
        informer = informer_for(self._factory, named[0], options, self._deadline)
        common = {"name": named[0].name, "field_selector": options.field_selector, **self._common()}
        if condition is None:
            informer.wait_until_gone(**common)
            return []
        met: Resource | list[Resource] = informer.wait_until(
            condition, count=options.count, logs=self._logs, **common, **self._criteria()
        )
        return met if isinstance(met, list) else [met]

    def _wait_for_kinds(self, kinds: list[Kind], condition: Condition | None) -> list[Resource]:
        options, registry = self._options, self._factory._registry
        place = None if options.all_namespaces else options.namespace or registry.default_namespace
        labels, fields = parse_labels(options.selector), parse_fields(options.field_selector)
        selection = Selection(namespace=place, labels=labels, fields=fields)
        call, criteria = Call(registry, logs=self._logs, **self._common()), None
        if condition is not None:
            criteria = Criteria.to_reach(condition, call.deadline, options.count, **self._criteria())
        return pausing.run(lambda wake: wait_for_kinds(wake, call, kinds, selection, criteria))

    def _common(self) -> dict[str, Any]:
        timeout, remaining = self._options.timeout, self._deadline.remaining
        # Discovery has had its share of the time, if it took any worth telling.
        if timeout and remaining < timeout - 0.5:
            timeout = round(remaining, 1) or 0.1
        # The informers are new, so their own lists are fresh enough for a single check.
        return {"timeout": timeout, "fresh": timeout != 0, "on_progress": self._on_progress}

    def _criteria(self) -> dict[str, Any]:
        options = self._options
        fail_if_pod = _FAIL_FAST if options.fail_fast else None
        return {"at_least": options.at_least, "stable_for": options.stable_for, "fail_if_pod": fail_if_pod}

    def _skipped(self) -> list[KindPattern]:
        patterns = []
        for text in (part for given in self._options.skip or () for part in given.split(",") if part):
            try:
                patterns.append(self.pattern_for(text))
            except UnknownResourceError as error:  # one script may serve manifests with and without the kind
                _warn(f"--skip has no effect. {error}")
        return patterns

    def _resolve(self, text: str) -> Kind:
        return self._factory._registry.resolver.resolve(text, self._deadline)

    def _group_and_kind(self, reference: Reference) -> tuple[str, str]:
        if reference.content is None:
            return _group_and_name(self._resolve(str(reference.resource)))
        return reference.content["apiVersion"].rpartition("/")[0], reference.content["kind"]


def _group_and_name(kind: Kind) -> tuple[str, str]:
    return kind.type.group, kind.name


def _fits_any(patterns: list[KindPattern], kind: tuple[str, str]) -> bool:
    return any(pattern.fits(*kind) for pattern in patterns)


def _require_some(left: list[Any]) -> None:
    if not left:
        raise ConfigError("--skip leaves nothing to wait for.")


def _print_result(met: list[Resource], by_kind: ByKind | None, options: argparse.Namespace) -> None:
    if by_kind is None:
        print("All are gone.", file=sys.stderr if options.output else sys.stdout)
        return
    for resource in met:
        if options.output == "json":
            wire = resource.to_dict(partial=True)
            wire["metadata"].pop("managedFields", None)  # as kubectl does
            print(json.dumps(wire, indent=4))
        elif options.output == "name":
            group = resource.api_version.rpartition("/")[0]
            kind = ".".join(filter(None, (resource.kind.lower(), group)))
            print(printable(f"{kind}/{resource._identity.name}"))
        else:
            name = resource._identity.key if options.all_namespaces else resource._identity.name
            print(printable(f"{resource.kind.lower()}/{name} is {by_kind.choose(resource)}"))

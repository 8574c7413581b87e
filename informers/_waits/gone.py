"""An informer's `wait_until_gone`, for which a name or UID is gone only once the server no longer has it.

An object also leaves a cache when it stops matching the informer's selectors, and another shard's is never in
it. So once the cache is without it, the wait goes on with an informer that hides nothing. That is usually
over in one small list.
"""

from __future__ import annotations

import contextlib
import dataclasses

from informers._base.errors import ConfigError, is_for_the_caller
from informers._base.text import quoted
from informers._cache.lookups import Lookups
from informers._cache.shared_informer import InformerKey
from informers._causes.inquiry import Inquiry
from informers._client.kinds import BUILT_IN_KINDS, built_in_kind
from informers._objects.slimming import slimming_for
from informers._runtime.pausing import Pausing, Wake
from informers._selectors.fields import FieldSelector, parse_fields
from informers._selectors.selection import Selection
from informers._waits.blocking import block
from informers._waits.call import Call
from informers._waits.matchers import NothingLeft
from informers._waits.wait import Wait

__tracebackhide__ = is_for_the_caller


def until_gone(wake: Wake, call: Call, lookups: Lookups, selection: Selection, given: str) -> Pausing[None]:
    """`given` is the name as the caller wrote it, where its namespace comes from that alone."""
    scope, matcher = lookups.scope, NothingLeft()
    if "/" in given and not (scope.namespaces or scope.selection.namespace):
        _refuse_a_kind_as_namespace(call, lookups, given)
    with contextlib.closing(Wait(call, wake, matcher, selection)) as wait:
        yield from block(wake, wait.follow(lookups.key))
    by_name = parse_fields({"metadata.name": selection.name} if selection.name else None)
    selects = scope.selection.labels or (scope.selection.fields and scope.selection.fields != by_name)
    if not (selection.name or selection.uid) or not (selects or scope.shard or scope.namespace_selector):
        return
    if last := matcher.last_seen:
        selection = dataclasses.replace(selection, name=last.name, namespace=last.namespace or None)
    with contextlib.closing(Wait(call, wake, NothingLeft(), selection)) as wait:
        wait.subscription.kept.update(() if selection.namespace else lookups.namespaces_of(selection))
        yield from block(wake, wait.follow(_hiding_nothing(lookups.key, selection)))


def _hiding_nothing(key: InformerKey, selection: Selection) -> InformerKey:
    scope = key.scope.part_in(selection.namespace) if selection.namespace else key.scope
    by_name = parse_fields({"metadata.name": selection.name} if selection.name else None)
    metadata_only = slimming_for(scope.api_version, scope.kind, True, None, None, None)
    # An object never changes its namespace, so one in a namespace that is left out is only a namesake.
    places = (term for term in scope.selection.fields.terms if term.path == "metadata.namespace")
    fields = by_name if selection.namespace else by_name & FieldSelector.of(places)
    held = Selection(namespace=scope.selection.namespace, fields=fields)
    slimming = scope.slimming if selection.fields else metadata_only
    return key._replace(scope=dataclasses.replace(scope, selection=held, shard=None, slimming=slimming))


def _refuse_a_kind_as_namespace(call: Call, lookups: Lookups, given: str) -> None:
    """kubectl's "pod/web" would name an object that never existed, but a namespace may be called "jobs"."""
    (prefix, _, name), registry = given.partition("/"), call.registry
    if not any(kind.answers_to(prefix) for kind in (lookups.key.kind, *BUILT_IN_KINDS)):
        return
    inquiry = Inquiry(registry, registry.runtime.deadline(registry.runtime.timings.first_read_timeout))
    if inquiry.first_page(built_in_kind("Namespace"), Selection(prefix)):
        return
    raise ConfigError(
        f"An informer takes 'namespace/name', and {quoted(prefix)} looks like a kind. "
        f"Pass name={quoted(name)}, with namespace={quoted(prefix)} if that is a namespace."
    )

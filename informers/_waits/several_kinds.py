"""One wait for a selection across kinds, as the command's `deploy,sts` and `all` ask for."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

from informers._base.text import some
from informers._client.kinds import Kind
from informers._objects.resource import Resource
from informers._runtime.pausing import Pausing, Wake
from informers._selectors.selection import Selection
from informers._waits.blocking import block
from informers._waits.call import Call
from informers._waits.criteria import Criteria
from informers._waits.every_item import EveryItem
from informers._waits.matchers import NothingLeft
from informers._waits.wait import Wait


def wait_for_kinds(
    wake: Wake, call: Call, kinds: Sequence[Kind], selection: Selection, criteria: Criteria | None
) -> Pausing[list[Resource]]:
    """The objects of all kinds count as one selection. Without criteria, until there are none."""
    registry, local = call.registry, Selection(fields=selection.fields)
    matcher = NothingLeft() if criteria is None else EveryItem(criteria, registry.schemas, wake)
    with contextlib.closing(Wait(call, wake, matcher, local)) as wait:
        wait.subject = selection.describe(some([kind.type.plural for kind in kinds], 4))
        for kind in kinds:
            namespace = selection.namespace if kind.type.namespaced else None
            key = registry.key_for(kind, namespace, str(selection.labels) or None)
            key.scope.field_matcher(local.fields)  # a bad path is refused before anything is listed
            wait.add(key, local, ())
        wait.subscription.started()
        yield from block(wake, wait)
    return matcher.result()

"""The keywords of the overloaded methods, so that their overloads need not repeat them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Generic, TypedDict

from informers._base.config import InformerConfig, VersionMatch
from informers._base.time import Duration
from informers._conditions.condition import ConditionLike
from informers._objects.resource import R
from informers._objects.slimming import PathsLike, Transform
from informers._selectors.fields import FieldSelectorLike
from informers._selectors.labels import LabelSelectorLike
from informers._selectors.scope import NamespacesLike
from informers._selectors.shard import Shard
from informers._waits.blocking import ProgressCallback

if TYPE_CHECKING:
    from informers.kinds import Pod


class InformerOptions(TypedDict, total=False):
    namespace: NamespacesLike
    namespace_selector: LabelSelectorLike
    label_selector: LabelSelectorLike
    field_selector: FieldSelectorLike
    optional: bool
    metadata_only: bool
    keep: PathsLike
    drop: PathsLike
    transform: Transform | None
    shard: Shard | None
    config: InformerConfig | None


class ListOptions(TypedDict, total=False):
    namespace: str | None
    label_selector: LabelSelectorLike
    field_selector: FieldSelectorLike
    resource_version: str | None
    version_match: VersionMatch | None


class StayOptions(TypedDict, total=False):
    namespace: str | None
    uid: str | None
    label_selector: LabelSelectorLike
    field_selector: FieldSelectorLike
    count: int | None
    at_least: int | None
    timeout: Duration | None
    on_progress: ProgressCallback | None


class WaitOptions(StayOptions, Generic[R], total=False):
    stable_for: Duration | None
    fail_if: ConditionLike[R] | None
    fail_if_pod: ConditionLike[Pod] | None
    fresh: bool

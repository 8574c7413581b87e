"""The types that arguments take, for annotating functions that pass them on."""

from informers._base.time import Duration, SyncTimeout
from informers._cache.indexer import IndexFunction
from informers._client.resolver import ResourceTypeLike
from informers._conditions.condition import ConditionLike
from informers._conversion.converter import Conversion
from informers._manifests.references import ObjectsLike
from informers._objects.slimming import PathsLike, Transform
from informers._selectors.fields import FieldSelectorLike
from informers._selectors.labels import LabelSelectorLike
from informers._selectors.scope import NamespacesLike
from informers._waits.call import ProgressCallback
from informers._waits.matchers import Predicate

__all__ = [
    "ConditionLike",
    "Conversion",
    "Duration",
    "FieldSelectorLike",
    "IndexFunction",
    "LabelSelectorLike",
    "NamespacesLike",
    "ObjectsLike",
    "PathsLike",
    "Predicate",
    "ProgressCallback",
    "ResourceTypeLike",
    "SyncTimeout",
    "Transform",
]

"""A local, indexed copy of Kubernetes objects: for waits, lookups and event handlers."""

from informers import _old_pickles, conditions, indexes, pickles
from informers._aio.election import AsyncLeaderElection
from informers._aio.factory import AsyncInformerFactory
from informers._aio.future import AsyncConditionFuture
from informers._aio.informer import AsyncInformer
from informers._aio.registration import AsyncRegistration
from informers._api.election import LeaderElection
from informers._api.factory import InformerFactory
from informers._api.informer import Informer
from informers._api.list_once import ResourceList
from informers._base.config import InformerConfig, ListSemantic, VersionMatch
from informers._base.errors import (
    AmbiguousNameError,
    ApiError,
    BacklogError,
    ConditionFailedError,
    ConfigError,
    CursorExpiredError,
    FieldCutError,
    InformerError,
    NotSyncedError,
    PartialResultError,
    SelectorError,
    StoppedError,
    TerminalError,
    TransportError,
    UnknownResourceError,
    WaitTimeoutError,
)
from informers._base.public import publish as _publish
from informers._base.version import __version__
from informers._cache.status import InformerStatus
from informers._client.resource_type import ResourceType
from informers._client.watch import EventType
from informers._handlers.event import Event, generation_changed
from informers._handlers.registration import Registration
from informers._handlers.stream import EventStream
from informers._manifests import yaml_dumping as _yaml_dumping
from informers._objects.plain import quantity, to_plain
from informers._objects.resource import Resource
from informers._queues.aio import AsyncWorkQueue
from informers._queues.queue import WorkQueue
from informers._selectors.shard import Shard
from informers._waits.call import Progress
from informers._waits.future import ConditionFuture

__all__ = [
    "AmbiguousNameError",
    "ApiError",
    "AsyncConditionFuture",
    "AsyncInformer",
    "AsyncInformerFactory",
    "AsyncLeaderElection",
    "AsyncRegistration",
    "AsyncWorkQueue",
    "BacklogError",
    "ConditionFailedError",
    "ConditionFuture",
    "ConfigError",
    "CursorExpiredError",
    "Event",
    "EventStream",
    "EventType",
    "FieldCutError",
    "Informer",
    "InformerConfig",
    "InformerError",
    "InformerFactory",
    "InformerStatus",
    "LeaderElection",
    "ListSemantic",
    "NotSyncedError",
    "PartialResultError",
    "Progress",
    "Registration",
    "Resource",
    "ResourceList",
    "ResourceType",
    "SelectorError",
    "Shard",
    "StoppedError",
    "TerminalError",
    "TransportError",
    "UnknownResourceError",
    "VersionMatch",
    "WaitTimeoutError",
    "WorkQueue",
    "__version__",
    "conditions",
    "generation_changed",
    "indexes",
    "pickles",
    "quantity",
    "to_plain",
]

_publish(__name__, *(globals()[name] for name in __all__ if name.endswith("Error")))
_publish(__name__, Event, EventType, InformerConfig, InformerStatus, ListSemantic, Progress)
_publish(__name__, ResourceList, ResourceType, Shard, VersionMatch)
_old_pickles.register()
_yaml_dumping.register()

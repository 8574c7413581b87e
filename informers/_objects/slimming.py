"""The options that make a cache slim, and what they do to an object as it arrives."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import cachetools
import msgspec

from informers._base.arguments import require_flag, require_plain_function
from informers._base.errors import ConfigError
from informers._base.text import printable, quoted
from informers._objects.cuts import Cut, CutShape, Steps
from informers._objects.identity import identity_of
from informers._objects.kind_info import KindInfo
from informers._objects.odd_json import decode_value
from informers._objects.paths import Path, PathError
from informers._objects.schema import Shape, fold, shape_of, shape_of_kind

Transform: TypeAlias = Callable[[dict[str, Any]], Mapping[str, Any]]
PathsLike: TypeAlias = str | Iterable[str] | None

_IDENTITY = ("name", "namespace", "uid", "resourceVersion", "labels")
_TYPE = frozenset({("apiVersion",), ("kind",)})
_SURVIVORS = _TYPE | {("metadata", name) for name in _IDENTITY}
# The rest of the metadata is small, and says whether a status is current and an object is being deleted.
_BULKY_METADATA = ("annotations", "managedFields")
# kubectl copies the whole manifest into it, a Secret's data included.
_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_APPLIED_PATH = ("metadata", "annotations", *_APPLIED.split("."))
TRANSFORM_FAILED = Cut(
    _SURVIVORS, frozenset(), "the transform raised for this object. See status.last_callback_error."
)
# A transform takes the same parts out of most objects.
_CUTS_REMEMBERED = 128


@dataclass(frozen=True)
class Slimming:
    metadata_only: bool = False
    cut: Cut | None = None
    transform: Transform | None = field(default=None, hash=False)

    def require_kept(self, path: Path, whole: Shape) -> None:
        if self.cut is not None:
            CutShape(whole, self.cut).require(path.steps)


WHOLE = Slimming()


def slimming_for(
    api_version: str,
    kind: str,
    metadata_only: bool,
    keep: PathsLike,
    drop: PathsLike,
    transform: Transform | None,
) -> Slimming:
    require_flag(metadata_only, "metadata_only")
    if transform is not None:
        require_plain_function(transform, "transform", "obj")
    kept = None if keep is None else _paths("keep", keep, shape_of_kind(api_version, kind))
    dropped = frozenset() if drop is None else _paths("drop", drop, shape_of_kind(api_version, kind))
    _check(metadata_only, kept or frozenset(), dropped)
    given = {"metadata_only": metadata_only, "keep": kept is not None, "drop": dropped}
    if kept is not None:
        kept |= _what_keep_implies(kept)
    elif metadata_only:
        kept = _TYPE | {("metadata",)}
    cuts_data = any(path[0] == "data" for path in dropped) or (kept is not None and ("data",) not in kept)
    if (api_version, kind) == ("v1", "Secret") and cuts_data and _APPLIED_PATH not in (kept or ()):
        dropped |= {_APPLIED_PATH}
    options = " or ".join(name for name, is_given in given.items() if is_given)
    why = f"the informer's {options} cut it. Use an informer that keeps it."
    cut = Cut(kept, dropped, why) if options else None
    return Slimming(metadata_only, cut, transform)


def _paths(option: str, paths: PathsLike, shape: Shape) -> frozenset[Steps]:
    texts = list(paths) if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]
    found = set()
    for text in texts:
        if not isinstance(text, str):
            raise ConfigError(f"{option} takes dotted paths like 'status.phase', not {type(text).__name__}.")
        try:
            path = Path(text, shape, to_any_part=True)
        except PathError as problem:
            raise ConfigError(f"Cannot {option} {quoted(text)}: {problem}") from None
        if path.picks_an_item:
            raise ConfigError(
                f"Cannot {option} {quoted(text)}: it goes for all items of a list. Leave the number out."
            )
        found.add(tuple(path.steps))
    return frozenset(found)


def _check(metadata_only: bool, kept: frozenset[Steps], dropped: frozenset[Steps]) -> None:
    for path in sorted(dropped):
        if any(_leads_to(path, each) or _leads_to(each, path) for each in _SURVIVORS):
            raise ConfigError(f"Cannot drop {'.'.join(path)}: an object's identity and labels always stay.")
        if inner := next((each for each in kept if _leads_to(path, each)), None):
            raise ConfigError(f"Cannot both keep {'.'.join(inner)} and drop {'.'.join(path)}.")
    if metadata_only and (path := next((each for each in kept if each[0] != "metadata"), ())):
        raise ConfigError(f"Cannot keep {'.'.join(path)} with metadata_only=True. Use keep alone.")


def _leads_to(outer: Steps, inner: Steps) -> bool:
    return [*map(fold, outer)] == [*map(fold, inner[: len(outer)])]


def _what_keep_implies(kept: frozenset[Steps]) -> frozenset[Steps]:
    names = (field.wire_name for field in shape_of("V1ObjectMeta").fields.values())
    implied = _TYPE | {("metadata", name) for name in names if name not in _BULKY_METADATA}
    has_status = any(_leads_to(("status",), path) for path in kept)
    return implied | {("status", "observedGeneration")} if has_status else implied


class Slimmer:
    """Gives what is to be stored of each document, and the KindInfo that knows what it lacks."""

    def __init__(
        self, whole: KindInfo, slimming: Slimming, report: Callable[[BaseException, object], None]
    ) -> None:
        self._slimming = slimming
        self._report = report
        self._kind_info_for = cachetools.cached(cachetools.LRUCache(_CUTS_REMEMBERED))(whole.with_cut)

    def __call__(self, document: bytes) -> tuple[bytes, KindInfo]:
        cut, transform = self._slimming.cut, self._slimming.transform
        kind_info = self._kind_info_for(cut)
        if cut is not None:
            document = without_cut_parts(document, kind_info)
        if transform is None:
            return document, kind_info
        typed = {"apiVersion": kind_info.api_version, "kind": kind_info.kind}
        try:
            before, argument = (typed | decode_value(document) for _ in range(2))
            after = _with_identity_of(before, transform(argument))
            if kind_info.is_secret and before.get("data") != after.get("data"):
                annotations = after["metadata"].get("annotations") or {}
                if _APPLIED in annotations:
                    after["metadata"]["annotations"] = {k: v for k, v in annotations.items() if k != _APPLIED}
            transformed = msgspec.json.encode(after)
            removed = frozenset(_removed(before, typed | after))
            is_altered = _is_altered(before, typed | after)
        except BaseException as error:  # sys.exit() and pytest.fail() must not end the watch either
            self._report(error, printable(f"{kind_info.kind} {identity_of(document).key}"))
            kind_info = self._kind_info_for(TRANSFORM_FAILED)
            return without_cut_parts(document, kind_info), kind_info
        if removed or is_altered:
            culprit = "the informer's transform" + (", or another of its options," if cut else "")
            keep, drop, *_ = cut or (None, frozenset(), "")
            why = f"{culprit} cut it. Use an informer that keeps it."
            kind_info = self._kind_info_for(Cut(keep, drop | removed, why, is_altered))
        return transformed, kind_info


def without_cut_parts(document: bytes, kind_info: KindInfo) -> bytes:
    assert isinstance(kind_info.shape, CutShape)
    rest = kind_info.shape.remove_from(document)
    assert isinstance(rest, dict)
    return msgspec.json.encode(_untyped(rest))


def _untyped(wire: Mapping[str, Any]) -> dict[str, Any]:
    """The KindInfo has the kind. A metadata-only reply names one of its own."""
    return {key: value for key, value in wire.items() if key not in ("apiVersion", "kind")}


def _with_identity_of(original: dict[str, Any], result: object) -> dict[str, Any]:
    if not isinstance(result, Mapping):
        raise TypeError(
            f"A transform must return the dict that is to be cached, not {type(result).__name__}."
        )
    metadata = {key: value for key, value in (result.get("metadata") or {}).items() if key not in _IDENTITY}
    identity = {key: value for key, value in original["metadata"].items() if key in _IDENTITY}
    return _untyped(result) | {"metadata": identity | metadata}


def _is_altered(before: dict[str, Any], after: dict[str, Any]) -> bool:
    """In any other way than by leaving out the managedFields."""
    if after["metadata"].get("managedFields") is None:
        before, after = (
            each | {"metadata": each["metadata"] | {"managedFields": None}} for each in (before, after)
        )
    return before != after


def _removed(before: object, after: object) -> Iterator[Steps]:
    if isinstance(before, dict) and isinstance(after, Mapping):
        for key, value in before.items():
            if key not in after or (after[key] is None and value is not None):
                yield tuple(key.split("."))
            elif value != after[key]:
                yield from ((*key.split("."), *rest) for rest in _removed(value, after[key]))
    elif isinstance(before, list) and isinstance(after, list):
        # With another length, an item that is new may have been made from any of the old ones.
        pairs = (
            zip(before, after, strict=True)
            if len(before) == len(after)
            else itertools.product(before, (item for item in after if item not in before))
        )
        for pair in pairs:
            yield from _removed(*pair)

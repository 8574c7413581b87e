"""From the JSON that a server sends to the objects that are cached."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import msgspec

from informers._objects.codec import Codec
from informers._objects.identity import identity_of
from informers._objects.resource import Resource, keep_open
from informers._objects.root import Root
from informers._objects.slimming import Slimmer

Held: TypeAlias = Callable[[str], Resource | None] | None
"""Finds an object that is already cached, to be reused if it has not changed at all."""


class Intake:
    def __init__(self, codec: Codec, slimmer: Slimmer | None = None) -> None:
        self._codec = codec
        self._slimmer = slimmer
        # Watch events of built-in kinds have this prefix, and list items do not.
        self._prefix = msgspec.json.encode({"kind": codec.kind, "apiVersion": codec.api_version})[:-1] + b","

    def decode(
        self, documents: Sequence[bytes | msgspec.Raw], held: Held = None, *, opened: bool = False
    ) -> list[Resource]:
        """`opened` is for objects that will be read at once. Unpacking each would hand the GIL to and fro."""
        prefix = self._prefix
        texts = [
            text.replace(prefix, b"{", 1) if text.startswith(prefix) else text
            for text in map(bytes, documents)
        ]
        identities = list(map(identity_of, texts))
        if not all(identity.name for identity in identities):
            raise msgspec.ValidationError("an object has no metadata.name")
        codecs = [self._codec] * len(texts)
        if self._slimmer:
            for at, text in enumerate(texts):
                texts[at], codecs[at] = self._slimmer(text)
        resources: list[Any] = (
            [held(identity.key) for identity in identities] if held else [None] * len(texts)
        )
        # The version alone will not do: a default added to a CRD changes objects without a new one. Packed
        # objects are compared packed, as packing is one call for all, and unpacking one for each.
        unsure = [at for at, known in enumerate(resources) if known is None or known._packed != texts[at]]
        for at, packed in zip(unsure, self._codec.packer.pack([texts[at] for at in unsure]), strict=True):
            known, text = resources[at], texts[at]
            if known is None or not (
                known._packed == packed
                or (known._identity.same_version(identities[at]) and known._json() == text)
            ):
                resources[at] = Resource(codecs[at], identities[at], packed)
                if opened and packed is not text:
                    keep_open(resources[at], Root(text, codecs[at]))
        return resources

"""Compression of stored objects against a dictionary that is made of some of them."""

from __future__ import annotations

import math
import sys
import weakref
from collections.abc import Sequence

import zstandard

# A cache stays uncompressed until this much has passed through it: a dictionary and its compressor
# cost about as much.
_WORTH_PACKING_FROM = 256 * 1024
_DICTIONARY_SAMPLES = 8
_DICTIONARY_BYTES = 64 * 1024
# Setting one up takes as long as compressing several objects.
_WORTH_A_BATCH = 8
_HAS_BATCHES = "multi_compress_to_buffer" in zstandard.backend_features
# A new dictionary is tried when objects take this many times more than they did, or after this many bytes.
_WORSE_BY = 2
_TRIAL_EVERY = 1024 * 1024
# Each dictionary stays in memory for as long as its objects do, so a new one has to be clearly better.
_BETTER_BY = 1.4
# A single object can keep one alive, also after the cache has shrunk. So their number is limited: to this,
# and an eighth of the root of the number of objects, which makes 17 for 10,000.
_FREE_DICTIONARIES = 5


class Dictionary:
    """What a packed document was compressed against. Any thread may unpack with it."""

    def __init__(self, content: bytes) -> None:
        self.data = zstandard.ZstdCompressionDict(content, dict_type=zstandard.DICT_TYPE_RAWCONTENT)
        # The first decompressor prepares the dictionary, which is not safe from two threads at once.
        self._idle_decompressors = [zstandard.ZstdDecompressor(dict_data=self.data)]

    def unpack(self, packed: bytes) -> bytes:
        try:
            decompressor = self._idle_decompressors.pop()
        except IndexError:
            decompressor = zstandard.ZstdDecompressor(dict_data=self.data)
        document = decompressor.decompress(packed)
        self._idle_decompressors.append(decompressor)
        return document


class Packer:
    """Compresses the documents of one cache, and learns a new dictionary when they change in character.

    Only one thread uses it.
    """

    def __init__(self) -> None:
        self.dictionary: Dictionary | None = None
        """That of the documents which `pack` returned last. None if they are not compressed."""
        self._compressor: zstandard.ZstdCompressor | None = None
        self._earlier = weakref.WeakSet[Dictionary]()
        self._bytes_since_trial = 0
        self._ratio_at_trial = 1.0

    def pack(self, documents: list[bytes]) -> list[bytes]:
        size = sum(map(len, documents))
        if self._compressor is None:
            self._bytes_since_trial += size
            if self._bytes_since_trial < _WORTH_PACKING_FROM or not documents:
                return documents
            self.dictionary = Dictionary(_content_from(documents))
            self._compressor, self._bytes_since_trial = _compressor_for(self.dictionary), 0
        packed = _compress(self._compressor, documents)
        packed_size = sum(map(len, packed))
        self._bytes_since_trial += packed_size
        is_worse = packed_size > _WORSE_BY * self._ratio_at_trial * size
        is_due = is_worse or self._bytes_since_trial > _TRIAL_EVERY
        if len(documents) < _WORTH_A_BATCH:
            return packed
        if is_due and self._learn(documents, packed):
            packed = _compress(self._compressor, documents)
        ratio = sum(map(len, packed)) / size
        if is_due:
            self._bytes_since_trial = 0
        self._ratio_at_trial = ratio if is_due else min(ratio, self._ratio_at_trial)
        return packed

    def _learn(self, documents: list[bytes], packed: list[bytes]) -> bool:
        """Make a dictionary from half of them, and take it if it does clearly better on the other half."""
        assert self.dictionary is not None
        # Its objects are all that refers to a dictionary, so Python has counted them already.
        objects = sum(map(sys.getrefcount, (self.dictionary, *self._earlier)))
        if len(self._earlier) + 1 >= _FREE_DICTIONARIES + math.isqrt(objects) // 8:
            return False
        # Some of the old content stays, or two kinds of object that take turns would each undo the other's.
        content = _content_from(documents[::2])[: _DICTIONARY_BYTES * 3 // 4]
        candidate = Dictionary(self.dictionary.data.as_bytes()[len(content) - _DICTIONARY_BYTES :] + content)
        compressor, step = _compressor_for(candidate), 2 * max(len(documents) // (2 * _DICTIONARY_SAMPLES), 1)
        size_with_it = sum(map(len, _compress(compressor, documents[1::step])))
        if _BETTER_BY * size_with_it > sum(map(len, packed[1::step])):
            return False
        self._earlier.add(self.dictionary)
        self.dictionary, self._compressor = candidate, compressor
        return True


def _content_from(documents: Sequence[bytes]) -> bytes:
    samples = documents[:: max(1, len(documents) // _DICTIONARY_SAMPLES)]
    return b"".join(sample[: _DICTIONARY_BYTES // 4] for sample in samples)[:_DICTIONARY_BYTES]


def _compressor_for(dictionary: Dictionary) -> zstandard.ZstdCompressor:
    # Prepared once, or each batch would do it. It is a copy, so that its tables go when the compressor does.
    data = zstandard.ZstdCompressionDict(dictionary.data.as_bytes(), dict_type=zstandard.DICT_TYPE_RAWCONTENT)
    data.precompute_compress(level=1)
    return zstandard.ZstdCompressor(level=1, dict_data=data, write_dict_id=False)


def _compress(compressor: zstandard.ZstdCompressor, documents: list[bytes]) -> list[bytes]:
    if _HAS_BATCHES and len(documents) >= _WORTH_A_BATCH:
        # Every call gives up the GIL, and a busy thread then keeps it for 5 ms. So: one call for all.
        batch = compressor.multi_compress_to_buffer(documents)  # type: ignore[arg-type]
        return [batch[index].tobytes() for index in range(len(documents))]
    # The copy frees the worst-case buffer that compress() returns its result in.
    return [bytes(memoryview(compressor.compress(document))) for document in documents]

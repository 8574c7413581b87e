"""Compression of stored objects against a dictionary of their own kind."""

from __future__ import annotations

import zstandard

# A cache stays uncompressed until this much has passed through it: a dictionary and its compressor
# cost about as much.
_WORTH_PACKING_FROM = 256 * 1024
_DICTIONARY_SAMPLES = 8
_DICTIONARY_BYTES = 64 * 1024
# Setting one up takes as long as compressing several objects.
_WORTH_A_BATCH = 8
_HAS_BATCHES = "multi_compress_to_buffer" in zstandard.backend_features


class Packer:
    """One thread packs; any thread unpacks."""

    def __init__(self) -> None:
        self._bytes_seen = 0
        self._dictionary: zstandard.ZstdCompressionDict | None = None
        self._compressor: zstandard.ZstdCompressor | None = None
        self._idle_decompressors: list[zstandard.ZstdDecompressor] = []

    def pack(self, documents: list[bytes]) -> list[bytes]:
        if not documents:
            return []
        if self._compressor is None:
            self._bytes_seen += sum(map(len, documents))
            if self._bytes_seen < _WORTH_PACKING_FROM:
                return documents
            self._compressor = self._learn(documents)
        if _HAS_BATCHES and len(documents) >= _WORTH_A_BATCH:
            # Every call gives up the GIL, and a busy thread then keeps it for 5 ms. So: one call a page.
            batch = self._compressor.multi_compress_to_buffer(documents)  # type: ignore[arg-type]
            return [batch[index].tobytes() for index in range(len(documents))]
        # The copy frees the worst-case buffer that compress() returns its result in.
        return [bytes(memoryview(self._compressor.compress(document))) for document in documents]

    def unpack(self, packed: bytes) -> bytes:
        if not packed.startswith(zstandard.FRAME_HEADER):
            return packed
        try:
            decompressor = self._idle_decompressors.pop()
        except IndexError:
            decompressor = zstandard.ZstdDecompressor(dict_data=self._dictionary)
        document = decompressor.decompress(packed)
        self._idle_decompressors.append(decompressor)
        return document

    def _learn(self, documents: list[bytes]) -> zstandard.ZstdCompressor:
        samples = documents[:: max(1, len(documents) // _DICTIONARY_SAMPLES)]
        content = b"".join(sample[: _DICTIONARY_BYTES // 4] for sample in samples)[:_DICTIONARY_BYTES]
        self._dictionary = zstandard.ZstdCompressionDict(content, dict_type=zstandard.DICT_TYPE_RAWCONTENT)
        # The first decompressor prepares the dictionary, which is not safe from two threads at once.
        self._idle_decompressors.append(zstandard.ZstdDecompressor(dict_data=self._dictionary))
        return zstandard.ZstdCompressor(level=1, dict_data=self._dictionary, write_dict_id=False)

"""Reading a chunked body in blocks of many chunks.

A server sends each watch event as a chunk, and often as a TLS record, of its own. Taken one by one through
http.client and urllib3, a burst costs more to read than to decode.
"""

from __future__ import annotations

import contextlib
import http.client
import ssl
import time
from typing import Any

_LONGEST_LINE = 4096
_RECORD = 16 * 1024
# A read that took longer had to wait, so there is no burst, and looking for more would be wasted.
_AT_ONCE = 0.0005


class Unchunker:
    """Takes the framing off, however the bytes are cut."""

    def __init__(self) -> None:
        self.is_finished = False
        self.is_broken = False
        self._line = b""
        self._left = 0
        self._expected = self._size

    @property
    def has_last_chunk(self) -> bool:
        return self._expected == self._trailer and not self.is_broken

    def feed(self, raw: bytes) -> bytes:
        parts, view, at = [], memoryview(raw), 0
        while at < len(raw) and not (self.is_finished or self.is_broken):
            if self._left:
                part = view[at : at + self._left]
                parts.append(part)
                at, self._left = at + len(part), self._left - len(part)
                continue
            end = raw.find(b"\n", at, at + _LONGEST_LINE) + 1
            self._line += raw[at : end or None]
            at = end or len(raw)
            if len(self._line) >= _LONGEST_LINE:
                self.is_broken = True
            elif end:
                line, self._line = self._line, b""
                self._expected(line)
        return b"".join(parts)

    def _size(self, line: bytes) -> None:
        try:
            self._left = int(line.partition(b";")[0], 16)
        except ValueError:
            self._left = -1
        self.is_broken = self._left < 0
        self._expected = self._end_of_chunk if self._left else self._trailer

    def _end_of_chunk(self, line: bytes) -> None:
        self.is_broken, self._expected = not line.isspace(), self._size

    def _trailer(self, line: bytes) -> None:
        self.is_finished = line.isspace()


class BlockResponse(http.client.HTTPResponse):
    """Of a chunked body, only `read1` may be used."""

    def __init__(self, sock: Any, *arguments: Any, **options: Any) -> None:
        super().__init__(sock, *arguments, **options)
        self._socket = sock
        self._unchunker = Unchunker()

    def read1(self, n: int = -1) -> bytes:
        if not self.chunked:
            return super().read1(n)
        data = b""
        while not data and not self.isclosed():
            raw = b"" if self._unchunker.is_broken else self._receive(n)
            if not raw and not self._unchunker.has_last_chunk:  # some gateways leave out the line after that
                raise http.client.IncompleteRead(b"")
            data = self._unchunker.feed(raw)
            if self._unchunker.is_finished or not raw:
                self.close()
        return data

    def _receive(self, most: int) -> bytes:
        began = time.monotonic()
        parts = [self.fp.read1(most)]
        # A plain socket gives all that it has, but TLS one record at a time.
        if isinstance(self._socket, ssl.SSLSocket) and time.monotonic() - began < _AT_ONCE:
            timeout, left = self._socket.gettimeout(), most - len(parts[0])
            self._socket.setblocking(False)
            with contextlib.suppress(OSError):  # nothing more, or a failure that the next read will meet
                while parts[-1] and left > 0:
                    parts.append(self._socket.read(min(left, _RECORD)))
                    left -= len(parts[-1])
            self._socket.settimeout(timeout)
        return b"".join(parts)

"""Cutting a watch's bytes into events."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator

import msgspec

from informers._objects.odd_json import leniently

# Twenty times the largest object that etcd stores by default.
MAX_EVENT_BYTES = 32 * 1024 * 1024
# Without a line break, this much is scanned without waiting for one.
_UNBROKEN_BYTES = 1024 * 1024

_NOT_BLANK = re.compile(rb"\S")
_TOKEN = re.compile(rb'\n\{|[{}"]')
_STRING_BODY = re.compile(rb'(?:[^"\\\n]++|\\.)*+')


class Frame(msgspec.Struct, gc=False):
    type: str
    object: msgspec.Raw


class EventTooLarge(Exception):
    pass


_decoder = msgspec.json.Decoder(Frame)


def _is_cut_short(text: bytearray) -> bool:
    """A quick way to spare the scan, which is a hundred times slower."""
    try:
        leniently(_decoder.decode, text)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        return "truncated" in str(error)
    return False


class Framer:
    """API servers send one event a line, which is the fast path. Go's client also takes events that are
    indented or run together, so gateways may send those, and a scan for the closing brace finds them."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._searched = 0
        self._scanned = 0
        self._depth = 0
        self._in_string = False

    @property
    def mid_event(self) -> bool:
        return bool(self._buffer)

    def feed(self, block: bytes) -> Iterable[Frame]:
        """Raises msgspec.DecodeError for anything that is not an event, after those before it."""
        frames = self._whole_lines(block)
        return itertools.chain(frames, self._rest()) if self._buffer else frames

    def _rest(self) -> Iterator[Frame]:
        while self._buffer and self._skip_blanks() and (frame := self._take()):
            yield frame
        if len(self._buffer) > MAX_EVENT_BYTES:
            raise EventTooLarge

    def _whole_lines(self, block: bytes) -> list[Frame]:
        """Decodes all of them in one call, if it can. What it does not take goes into the buffer."""
        end = block.rfind(b"\n") + 1
        if end and not self._scanned and len(self._buffer) + end <= MAX_EVENT_BYTES:
            lines = block if end == len(block) else memoryview(block)[:end]
            try:
                frames = _decoder.decode_lines(self._buffer + lines if self._buffer else lines)
            except (msgspec.DecodeError, ValueError, RecursionError):
                pass
            else:
                self._buffer[:], self._searched = block[end:], 0
                return frames
        self._buffer += block
        return []

    def _skip_blanks(self) -> bool:
        first = _NOT_BLANK.search(self._buffer)
        if first and first[0] != b"{":
            raise msgspec.DecodeError("an event does not start with '{'")
        del self._buffer[: first.start() if first else None]
        return first is not None

    def _take(self) -> Frame | None:
        buffer = self._buffer
        if not self._scanned:
            line_end = buffer.find(b"\n", self._searched)
            self._searched = len(buffer)
            if line_end >= 0:
                try:
                    return self._cut(line_end + 1)
                except msgspec.DecodeError:
                    pass
            elif len(buffer) < _UNBROKEN_BYTES and (
                not buffer[-8:].rstrip().endswith(b"}") or _is_cut_short(buffer)
            ):
                return None
        end = self._scan()
        return self._cut(end) if end else None

    def _cut(self, end: int) -> Frame:
        if end > MAX_EVENT_BYTES:
            raise EventTooLarge
        frame = leniently(_decoder.decode, self._buffer[:end])
        del self._buffer[:end]
        self._searched = self._scanned = self._depth = 0
        return frame

    def _scan(self) -> int | None:
        """Where the first event ends, if it has. Damage is raised, or it would swallow all that follows."""
        while self._leave_string() and (token := _TOKEN.search(self._buffer, self._scanned)):
            if token[0] == b"\n{":
                raise msgspec.DecodeError("an event begins inside another")
            self._scanned = token.end()
            self._in_string = token[0] == b'"'
            self._depth += (token[0] == b"{") - (token[0] == b"}")
            if not self._depth:
                return self._scanned
        self._scanned = max(self._scanned, len(self._buffer) - 1)
        return None

    def _leave_string(self) -> bool:
        if self._in_string and (body := _STRING_BODY.match(self._buffer, self._scanned)):
            self._scanned = body.end()
            after = bytes(self._buffer[self._scanned : self._scanned + 2])
            if after in (b"", b"\\"):
                return False
            if not after.startswith(b'"'):
                raise msgspec.DecodeError("an event breaks off inside a string")
            self._scanned += 1
            self._in_string = False
        return True

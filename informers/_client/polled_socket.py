"""Reads that notice a cancelled token by themselves, where `shutdown()` may not wake a blocked one."""

from __future__ import annotations

import io
import sys
from typing import Any

from informers._runtime.cancel import POLL_INTERVAL, CancelToken
from informers._runtime.clock import Deadline

IS_NEEDED = sys.platform == "win32"


class PolledSocket(io.RawIOBase):
    """The reading half of a socket. It waits in short steps, and a cancel reads as the end of the stream."""

    def __init__(self, connection: Any, token: CancelToken) -> None:
        self._connection, self._token = connection, token
        # http.client closes the socket early, and relies on a file to keep it open.
        self._file = connection.makefile("rb", buffering=0)

    def makefile(self, _: str) -> io.BufferedReader:
        return io.BufferedReader(self)

    def recv(self, size: int) -> bytes:
        return self.read(size) or b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        timeout = self._connection.gettimeout()
        deadline = Deadline(timeout)
        self._connection.settimeout(POLL_INTERVAL)
        try:
            while not self._token.is_cancelled:
                try:
                    return int(self._connection.recv_into(buffer, len(buffer)))
                except TimeoutError as error:
                    if error.errno or deadline.passed:  # with an errno, TCP itself has given up
                        raise
            return 0
        finally:
            self._connection.settimeout(timeout)

    def close(self) -> None:
        self._file.close()
        super().close()

"""Credentials from the program that a kubeconfig names.

The official runner has no time limit, cannot be stopped, and its loader only logs a failure.
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import math
import os
import shutil
import signal
import subprocess
import sys
import threading
from datetime import datetime
from pathlib import Path
from typing import IO, Any

import msgspec

from informers._base.errors import ConfigError
from informers._base.text import printable
from informers._base.threads import daemon
from informers._base.time import Deadline
from informers._connection.credentials import Proof, bearer, lifetime_until
from informers._connection.interrupt import POLL_INTERVAL, Interrupter
from informers._connection.kubeconfig import Exec

TIME_LIMIT = 30.0
# Somebody at a terminal may have to log in through a browser.
_INTERACTIVE_TIME_LIMIT = 300.0
_MAX_OUTPUT_BYTES = 1024 * 1024


class _Status(msgspec.Struct, rename="camel"):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: datetime | None = None


class _ExecCredential(msgspec.Struct):
    status: _Status


class ExecPlugin:
    def __init__(self, settings: Exec, folder: Path, cluster_info: dict[str, Any]) -> None:
        if not settings.command or not settings.api_version:
            raise ConfigError("The kubeconfig's exec entry needs a command and an apiVersion.")
        self._settings = settings
        self._command = (
            str(folder / settings.command) if os.path.dirname(settings.command) else settings.command
        )
        self._cluster_info = cluster_info

    def run(self, interrupter: Interrupter) -> Proof:
        try:
            status = msgspec.json.decode(self._output(interrupter), type=_ExecCredential).status
        except msgspec.DecodeError as error:
            raise self._failure(f"did not print an ExecCredential ({error})") from None
        certificate, key = status.client_certificate_data, status.client_key_data
        if bool(certificate) != bool(key) or not (status.token or key):
            raise self._failure("gave neither a token nor a client certificate with its key")
        expiry = status.expiration_timestamp
        return Proof(
            headers=(bearer(status.token.encode()),) if status.token else (),
            certificate=certificate.encode() if certificate else None,
            key=key.encode() if key else None,
            lifetime=lifetime_until(expiry.timestamp() if expiry else math.inf),
        )

    def _output(self, interrupter: Interrupter) -> bytes:
        mode = self._settings.interactive_mode
        interactive = mode != "Never" and _has_terminal()
        if mode == "Always" and not interactive:
            raise self._failure("needs a terminal (interactiveMode: Always), and there is none")
        deadline = Deadline(_INTERACTIVE_TIME_LIMIT if interactive else TIME_LIMIT)
        process = self._start(interactive)
        kill = functools.partial(_kill, process, with_children=not interactive)
        atexit.register(kill)
        try:
            output, complaint = _Tail(process.stdout), _Tail(process.stderr)
            # Not stderr's end: a helper that the plugin leaves running, such as a browser, may hold it.
            while not (output.ended.wait(POLL_INTERVAL) and _exits_soon(process)):
                interrupter.check()
                if deadline.passed:
                    raise self._failure(f"did not finish within {deadline.timeout:g} s")
        except BaseException:
            kill()
            raise
        finally:
            atexit.unregister(kill)
        if process.returncode:
            complaint.ended.wait(1.0)
            said = complaint.content[-800:].decode(errors="replace").strip()
            raise self._failure(f"exited with {process.returncode}" + (f": {said}" if said else ""))
        return output.content

    def _start(self, interactive: bool) -> subprocess.Popen[bytes]:
        settings = self._settings
        spec: dict[str, Any] = {"interactive": interactive}
        if settings.provide_cluster_info:
            spec["cluster"] = self._cluster_info
        request = {"apiVersion": settings.api_version, "kind": "ExecCredential", "spec": spec}
        environment = os.environ | {variable.name: variable.value for variable in settings.env}
        environment["KUBERNETES_EXEC_INFO"] = msgspec.json.encode(request).decode()
        try:
            return subprocess.Popen(
                [shutil.which(self._command) or self._command, *settings.args],
                stdin=None if interactive else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=None if interactive else subprocess.PIPE,
                env=environment,
                start_new_session=not interactive,
            )
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise self._failure(f"cannot be started: {cause}. {settings.install_hint}") from None

    def _failure(self, problem: str) -> ConfigError:
        return ConfigError(printable(f"The credential plugin {self._command} {problem}", 2000))


class _Tail:
    """Reads a pipe to its end, and keeps the last of it."""

    def __init__(self, pipe: IO[bytes] | None) -> None:
        self.content = b""
        self.ended = threading.Event()
        if pipe is None:
            self.ended.set()
        else:
            daemon(lambda: self._drain(pipe), "plugin-output").start()

    def _drain(self, pipe: IO[bytes]) -> None:
        with pipe:
            while block := os.read(pipe.fileno(), 65536):
                self.content = (self.content + block)[-_MAX_OUTPUT_BYTES:]
        self.ended.set()


def _exits_soon(process: subprocess.Popen[bytes]) -> bool:
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(POLL_INTERVAL)
    return process.returncode is not None


def _has_terminal() -> bool:
    return all(stream and not stream.closed and stream.isatty() for stream in (sys.stdin, sys.stderr))


def _kill(process: subprocess.Popen[bytes], *, with_children: bool) -> None:
    if with_children and sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()

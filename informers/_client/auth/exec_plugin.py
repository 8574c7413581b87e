"""Credentials from the program that a kubeconfig names.

The official runner has no time limit, cannot be stopped, and its loader only logs a failure.
"""

from __future__ import annotations

import atexit
import codecs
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
from informers._client.auth.kubeconfig import Exec
from informers._client.credentials import Credential, bearer, lifetime_until
from informers._manifests.yaml_files import documents_in
from informers._runtime.cancel import POLL_INTERVAL, CancelToken
from informers._runtime.clock import Deadline
from informers._runtime.threads import daemon

# Somebody may have to log in through a browser, with or without a terminal.
TIME_LIMIT = 300.0
_MAX_OUTPUT_BYTES = 1024 * 1024
_STDIN, _STDERR = 0, 2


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
        is_a_path = bool(os.path.dirname(settings.command))
        self._command = str(folder / settings.command) if is_a_path else settings.command
        self._cluster_info = cluster_info

    def run(self, cancel_token: CancelToken) -> Credential:
        output = self._output(cancel_token)
        try:
            first, *_ = [*documents_in(output, "its output"), None]
            status = msgspec.convert(first, _ExecCredential).status
        except (ConfigError, msgspec.ValidationError) as error:
            raise self._failure(f"did not print an ExecCredential ({error})") from None
        certificate, key = status.client_certificate_data, status.client_key_data
        if bool(certificate) != bool(key) or not (status.token or key):
            raise self._failure("gave neither a token nor a client certificate with its key")
        expiry = status.expiration_timestamp
        return Credential(
            headers=(bearer(status.token.encode()),) if status.token else (),
            certificate=certificate.encode() if certificate else None,
            key=key.encode() if key else None,
            lifetime=lifetime_until(expiry.timestamp() if expiry else math.inf),
        )

    def _output(self, cancel_token: CancelToken) -> bytes:
        mode = self._settings.interactive_mode
        interactive = mode != "Never" and os.isatty(_STDIN)
        if mode == "Always" and not interactive:
            raise self._failure("needs a terminal (interactiveMode: Always), and stdin is not one")
        deadline = Deadline(TIME_LIMIT)
        # In a session of its own it can be ended with its children, but cannot prompt on /dev/tty.
        own_session = not (interactive or _has_controlling_terminal())
        process = self._start(interactive, own_session)
        kill = functools.partial(_kill, process, with_children=own_session)
        atexit.register(kill)
        try:
            output, complaint = _Tail(process.stdout), _Tail(process.stderr, echo=True)
            # Not stderr's end: a helper that the plugin leaves running, such as a browser, may hold it.
            while not (output.ended.wait(POLL_INTERVAL) and _exits_soon(process)):
                cancel_token.check()
                if deadline.passed:
                    raise self._failure(f"did not finish within {deadline.timeout:g} s{_excerpt(complaint)}")
        except BaseException:
            kill()
            raise
        finally:
            atexit.unregister(kill)
        complaint.ended.wait(1.0 if process.returncode else POLL_INTERVAL)
        if process.returncode:
            raise self._failure(f"exited with {process.returncode}{_excerpt(complaint)}")
        return output.content

    def _start(self, interactive: bool, own_session: bool) -> subprocess.Popen[bytes]:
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
                # A plugin that draws a prompt needs the terminal itself.
                stderr=None if interactive and os.isatty(_STDERR) else subprocess.PIPE,
                env=environment,
                start_new_session=own_session,
            )
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise self._failure(f"cannot be started: {cause}. {settings.install_hint}") from None

    def _failure(self, problem: str) -> ConfigError:
        return ConfigError(printable(f"The credential plugin {self._command} {problem}", 2000))


class _Tail:
    """Reads a pipe to its end, and keeps the last of it. `echo` also passes it to stderr as it arrives."""

    def __init__(self, pipe: IO[bytes] | None, *, echo: bool = False) -> None:
        self._echo = echo
        self.content = b""
        self.ended = threading.Event()
        if pipe is None:
            self.ended.set()
        else:
            daemon(lambda: self._drain(pipe), "plugin-output").start()

    def _drain(self, pipe: IO[bytes]) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        with pipe:
            while block := os.read(pipe.fileno(), 65536):
                self.content = (self.content + block)[-_MAX_OUTPUT_BYTES:]
                if self._echo:
                    _show(decoder.decode(block))
        self.ended.set()


def _show(text: str) -> None:
    """Through sys.stderr, as a notebook shows nothing else."""
    # It may be None, closed or anybody's object, and the pipe must be drained all the same.
    with contextlib.suppress(Exception):
        encoding = sys.stderr.encoding or "utf-8"
        sys.stderr.write(text.encode(encoding, "replace").decode(encoding))
        sys.stderr.flush()


def _excerpt(stderr: _Tail) -> str:
    text = stderr.content[-800:].decode(errors="replace").strip()
    return f": {text}" if text else ""


def _exits_soon(process: subprocess.Popen[bytes]) -> bool:
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(POLL_INTERVAL)
    return process.returncode is not None


def _has_controlling_terminal() -> bool:
    try:
        os.close(os.open("/dev/tty", os.O_RDONLY))
    except OSError:
        return False
    return True


def _kill(process: subprocess.Popen[bytes], *, with_children: bool) -> None:
    if with_children and sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()

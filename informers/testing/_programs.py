"""The programs of a control plane: finding them, asking what they offer, and running them."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from informers._base.errors import ConfigError, InformerError

_HOW_TO_INSTALL = (
    "Install the programs with `micromamba create -y -p DIR -c conda-forge kubernetes-server=1.34.3 etcd` "
    "and set KUBEBUILDER_ASSETS=DIR/bin."
)
_GRACE = 10.0


class PortTaken(InformerError):
    pass


class Program:
    """An executable in the folder `KUBEBUILDER_ASSETS`, or else on PATH."""

    def __init__(self, name: str) -> None:
        folder = os.environ.get("KUBEBUILDER_ASSETS") or None
        if (path := shutil.which(name, path=folder)) is None:
            place = (
                f"in KUBEBUILDER_ASSETS ({folder})"
                if folder
                else "on PATH, and KUBEBUILDER_ASSETS is not set"
            )
            raise ConfigError(f"ControlPlane needs {name}, which is not {place}. {_HOW_TO_INSTALL}")
        self.path = os.path.abspath(path)

    def __fspath__(self) -> str:
        return self.path

    @property
    def version(self) -> tuple[int, ...]:
        found = re.search(r"(\d+)\.(\d+)\.(\d+)", _ask(self.path, "--version")[1])
        return tuple(map(int, found.groups())) if found else ()

    def offered(self, *flags: str) -> list[str]:
        """Those that this release takes. One that is deprecated is missing from its help, and still works."""
        listed = re.findall(r"--[\w-]+", _ask(self.path, "--help")[1])
        return [
            flag
            for flag in flags
            if flag.partition("=")[0] in listed or _ask(self.path, flag, "--version")[0]
        ]

    def has_feature_gate(self, name: str) -> bool:
        """One that can no longer be turned off is not listed."""
        return bool(re.search(rf"\b{name}=true\|false", _ask(self.path, "--help")[1]))


@functools.lru_cache(maxsize=64)
def _ask(*command: str) -> tuple[bool, str]:
    """Whether it succeeds, and what it prints."""
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
        env=_environment(),
        check=False,
    )
    return done.returncode == 0, done.stdout + done.stderr


def _environment() -> dict[str, str]:
    """etcd reads ETCD_* variables as flags, and refuses those that repeat ours."""
    return {name: value for name, value in os.environ.items() if not name.startswith("ETCD_")}


class Process:
    def __init__(self, log: Path) -> None:
        self._log, self._parent = log, os.getpid()
        self._process: subprocess.Popen[bytes] | None = None

    def start(self, command: Sequence[str], folder: Path | None = None) -> None:
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=_environment(), cwd=folder
            )

    def stop(self, *, kill: bool = True) -> None:
        process, self._process = self._process, None
        if process:
            try:
                if not kill:
                    process.terminate()
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        process.wait(_GRACE)
            finally:
                process.kill()
                process.wait()

    def check(self) -> None:
        """Raises if the program has ended without being stopped."""
        # A forked child cannot ask after its parent's programs, and Popen would tell it that they have ended.
        process = self._process if os.getpid() == self._parent else None
        if process and process.poll() is not None and process is self._process:
            raise self.failure(f"exited with {process.returncode}")

    def has_logged(self, text: str) -> bool:
        return text in self._log.read_text(errors="replace")

    def failure(self, what: str) -> InformerError:
        lines = self._log.read_text(errors="replace").splitlines()
        # Go names the cause of a crash above the stack, which is longer than what is shown.
        causes = [line for line in lines[:-8] if line.startswith(("panic:", "fatal error:"))]
        tail = "\n".join(line[:400] for line in causes[:1] + lines[-8:])
        error = PortTaken if "address already in use" in tail else InformerError
        return error(f"{self._log.stem} {what}. Its log ends:\n{tail}")

"""Reading and merging kubeconfig files as kubectl does.

The official merger lets the last file choose the context where kubectl lets the first, refuses empty
files, and quotes whole entries, tokens included, in its errors.
"""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from informers._base.errors import ConfigError
from informers._base.text import did_you_mean, printable, quoted
from informers._manifests.yaml_files import documents_in, read_bounded


class _Section(msgspec.Struct, rename="kebab"):
    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"


class Cluster(_Section):
    server: str = ""
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: list[dict[str, Any]] = []


class Variable(_Section):
    name: str = ""
    value: str = ""


class Exec(_Section, rename="camel"):
    command: str = ""
    api_version: str = ""
    args: list[str] = []
    env: list[Variable] = []
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: str = "IfAvailable"


class AuthProvider(_Section):
    name: str = ""
    config: dict[str, str] = {}


class User(_Section):
    token: str = ""
    token_file: str = msgspec.field(default="", name="tokenFile")
    username: str = ""
    password: str = ""
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    auth_provider: AuthProvider | None = None
    exec: Exec | None = None
    as_user: str = msgspec.field(default="", name="as")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}


class _Context(_Section):
    cluster: str = ""
    user: str = ""
    namespace: str = ""


class _Entry(_Section):
    name: str = ""
    cluster: Cluster = msgspec.field(default_factory=Cluster)
    user: User = msgspec.field(default_factory=User)
    context: _Context = msgspec.field(default_factory=_Context)


class _File(_Section):
    clusters: list[_Entry] = []
    users: list[_Entry] = []
    contexts: list[_Entry] = []
    current_context: str = ""


@dataclass(frozen=True)
class Choice:
    """One context, with the files that its parts are in, and that their paths are relative to."""

    context: str
    cluster: Cluster
    cluster_file: Path
    user: User
    user_file: Path
    namespace: str


class NoClusterError(ConfigError):
    """The files are in order, but choose no cluster. In a pod that means the pod's own."""

    def __init__(self, message: str, *, context: str | None = None, namespace: str = "") -> None:
        super().__init__(message)
        self.context = context
        self.namespace = namespace


def choose(paths: Sequence[Path], context: str | None) -> Choice | None:
    """None if the files that exist say nothing at all. Where they disagree, the first wins."""
    files = [(path, _read(path)) for path in paths if os.path.exists(path)]
    if all(file == _File() for _, file in files):
        return None
    where = printable(", ".join(str(path) for path, _ in files))

    def find(section: str, name: str) -> tuple[_Entry, Path]:
        for path, file in files:
            entries = [entry for entry in getattr(file, f"{section}s") if entry.name == name]
            if len(entries) > 1:
                raise ConfigError(f"{path} has {len(entries)} {section}s named {quoted(name)}. Keep one.")
            if entries:
                return entries[0], path
        known = [entry.name for _, file in files for entry in getattr(file, f"{section}s")]
        advice = did_you_mean(name, known) or f" It has: {printable(', '.join(known), 300) or 'none'}."
        raise ConfigError(f"There is no {section} {quoted(name)} in {where}.{advice}")

    context = context or next((file.current_context for _, file in files if file.current_context), None)
    if context is None:
        raise NoClusterError(f"No current-context is set in {where}. Set one, or pass context=.")
    names = find("context", context)[0].context
    has_nameless_cluster = any(not entry.name for _, file in files for entry in file.clusters)
    if not (names.cluster or names.user or has_nameless_cluster):
        raise NoClusterError(
            f"The context {quoted(context)} in {where} names no cluster.",
            context=context,
            namespace=names.namespace,
        )
    cluster, cluster_file = find("cluster", names.cluster)
    if not cluster.cluster.server:
        raise ConfigError(f"The cluster {quoted(names.cluster)} in {where} has no server.")
    has_user = any(entry.name == names.user for _, file in files for entry in file.users)
    # Contexts for `kubectl proxy` often name a user that is defined nowhere.
    anonymous = not has_user and (not names.user or cluster.cluster.server.startswith("http://"))
    user, user_file = (_Entry(), cluster_file) if anonymous else find("user", names.user)
    return Choice(context, cluster.cluster, cluster_file, user.user, user_file, names.namespace)


def _read(path: Path) -> _File:
    source = f"the kubeconfig {printable(str(path))}"
    try:
        with path.open("rb") as file:
            first, *_ = [*documents_in(read_bounded(file), source), None]
        # To kubectl a null is the same as no entry.
        given = json.loads(
            json.dumps(first), object_hook=lambda each: {k: v for k, v in each.items() if v is not None}
        )
        return msgspec.convert(given or {}, _File)
    except OSError as error:
        problem = error.strerror or type(error).__name__
    except msgspec.ValidationError as error:
        problem = str(error)
    raise ConfigError(f"Cannot use {source}: {printable(problem)}.")

"""Choosing the cluster: the user's client, a kubeconfig, or the pod's service account."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import sys
from pathlib import Path
from typing import Any

from informers._base.arguments import require_type
from informers._base.errors import ConfigError
from informers._base.text import printable
from informers._client.auth.from_client import client_endpoint
from informers._client.auth.from_kubeconfig import kubeconfig_endpoint
from informers._client.auth.kubeconfig import NoClusterError, choose
from informers._client.credentials import Credential, RotatingFile, bearer, clean_headers
from informers._client.endpoint import Endpoint, proxy_from_environment, server_url

_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"


def locate(api_client: Any, kubeconfig: str | os.PathLike[str] | None, context: str | None) -> Endpoint:
    if api_client is not None:
        if kubeconfig is not None or context is not None:
            raise ConfigError("Pass api_client, or kubeconfig and context, but not both.")
        return client_endpoint(api_client)
    if not isinstance(kubeconfig, str | os.PathLike | None) or "\n" in str(kubeconfig):
        raise ConfigError("kubeconfig must be the path of a file, not its content.")
    require_type(context, str | None, "context must be the name of one")
    paths = kubeconfig_paths(kubeconfig)
    try:
        choice = choose(paths, context)
    except NoClusterError as error:
        # Whoever names a file and forgets the context does not mean the pod's cluster.
        if _is_pod() and (error.context or kubeconfig is None):
            return _in_cluster_endpoint(error.namespace)
        advice = " Give it one: only in a pod is there a service account to fall back on."
        raise ConfigError(f"{error}{advice if error.context else ''}") from None
    if choice:
        namespace = choice.namespace or _pod_namespace()
        return dataclasses.replace(kubeconfig_endpoint(paths, choice), namespace=namespace)
    looked = printable(", ".join(f"{path} ({_why_unusable(path)})" for path in paths), 2000)
    if kubeconfig is not None or context is not None:
        raise ConfigError(f"Found no kubeconfig in {looked or 'an empty path'}.")
    if not _is_pod():
        raise ConfigError(
            f"Found no kubeconfig in {looked}, and this is not a pod (KUBERNETES_SERVICE_HOST is not set). "
            "Set KUBECONFIG, or pass kubeconfig= or api_client=."
        )
    return _in_cluster_endpoint()


def kubeconfig_paths(kubeconfig: str | os.PathLike[str] | None) -> list[Path]:
    if kubeconfig is None:
        return _split(os.environ.get("KUBECONFIG") or "~/.kube/config")
    # The separator may be part of one file's name, such as that of an EKS cluster's ARN.
    text = os.fsdecode(kubeconfig)
    whole, parts = _absolute(text), _split(text)
    is_list = isinstance(kubeconfig, str) or all(map(os.path.exists, parts))
    return parts if is_list and not (text and os.path.exists(whole)) else [whole]


def _split(listed: str) -> list[Path]:
    return [_absolute(path) for path in listed.split(os.pathsep) if path]


def _absolute(path: str) -> Path:
    return Path(os.path.expanduser(path)).absolute()


def _why_unusable(path: Path) -> str:
    try:
        os.stat(path)
    except OSError as error:
        return "permission denied" if isinstance(error, PermissionError) else "no such file"
    except ValueError:
        return "no file can have that name"
    return "empty"


def _is_pod() -> bool:
    return bool(os.environ.get("KUBERNETES_SERVICE_HOST"))


def _account_file(name: str, setting: str) -> Path:
    """The official client is slow to import. A program that has, may have told it of another place."""
    return Path(getattr(sys.modules.get("kubernetes.config.incluster_config"), setting, f"{_ACCOUNT}/{name}"))


def _pod_namespace() -> str:
    """kubectl's default in a pod that has a token, whichever cluster it talks to. Elsewhere it is empty."""
    token = _account_file("token", "SERVICE_TOKEN_FILENAME")
    with contextlib.suppress(OSError):
        if _is_pod() and token.is_file():
            return os.environ.get("POD_NAMESPACE") or token.with_name("namespace").read_text().strip()
    return ""


def _in_cluster_endpoint(namespace: str = "") -> Endpoint:
    token = RotatingFile(_account_file("token", "SERVICE_TOKEN_FILENAME"), "service account token")
    authority = RotatingFile(_account_file("ca.crt", "SERVICE_CERT_FILENAME"), "service account CA")
    try:
        token(), authority()
    except ConfigError as error:
        raise ConfigError(f"{error} Is automountServiceAccountToken off?") from None
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ.get("KUBERNETES_SERVICE_PORT")
    if not port:
        raise ConfigError("KUBERNETES_SERVICE_HOST is set, but KUBERNETES_SERVICE_PORT is not. Set both.")
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    url = server_url(f"https://{address}", "KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT")
    return Endpoint(
        url=url,
        credentials=lambda *_: Credential(clean_headers([bearer(token())])),
        authority=authority,
        proxy=proxy_from_environment(url),
        namespace=namespace or _pod_namespace(),
    )

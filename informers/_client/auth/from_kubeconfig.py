"""The endpoint and credentials of a kubeconfig context."""

from __future__ import annotations

import base64
import binascii
import contextlib
import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec

from informers._base.errors import ConfigError
from informers._base.text import quoted
from informers._client.auth.exec_plugin import ExecPlugin
from informers._client.auth.kubeconfig import Choice, User, choose
from informers._client.auth.oidc import Oidc
from informers._client.credentials import Credential, RotatingFile, basic, bearer, clean_headers
from informers._client.endpoint import Endpoint, kubectl_proxy_url, proxy_from_environment, server_url
from informers._runtime.cancel import CancelToken


def kubeconfig_endpoint(paths: Sequence[Path], choice: Choice) -> Endpoint:
    cluster = choice.cluster
    authority = _authority(choice)
    if authority and cluster.insecure_skip_tls_verify:
        raise ConfigError(
            f"The cluster of context {quoted(choice.context)} has both a certificate-authority and "
            "insecure-skip-tls-verify. Remove one."
        )
    # Without a scheme, plain HTTP is only meant where there is nothing to protect or verify.
    plain = not (authority or cluster.insecure_skip_tls_verify) and choice.user == User()
    what = f"The server of context {quoted(choice.context)}"
    url = server_url(cluster.server, what, default_scheme="http" if plain else "https")
    endpoint = Endpoint(
        url=url,
        credentials=_KubeconfigUser(paths, choice).fetch,
        authority=authority,
        verify=not cluster.insecure_skip_tls_verify,
        server_name=cluster.tls_server_name or None,
        proxy=kubectl_proxy_url(cluster.proxy_url) if cluster.proxy_url else proxy_from_environment(url),
        compress=not cluster.disable_compression,
        namespace=choice.namespace,
    )
    if choice.user.exec or choice.user.auth_provider:  # Nobody should be asked to log in for nothing.
        endpoint.require_privacy(f"the login of context {quoted(choice.context)}")
    return endpoint


def _authority(choice: Choice) -> Callable[[], bytes] | None:
    data, path = choice.cluster.certificate_authority_data, choice.cluster.certificate_authority
    return _pem("certificate-authority", data, path, choice.cluster_file.parent)


def _pem(what: str, data: str, path: str, folder: Path) -> Callable[[], bytes] | None:
    """Inline data stays in memory. The official loader's temporary files get cleaned away under a service."""
    if data:
        try:
            content = base64.b64decode("".join(data.split()), validate=True)
        except (binascii.Error, ValueError):
            raise ConfigError(f"The kubeconfig's {what}-data is not base64.") from None
        return lambda: content
    if not path:
        return None
    file = RotatingFile(folder / path, what)
    file()
    return file


class _KubeconfigUser:
    """Before a login is given up on or renewed, the files are read again: somebody else may have done it."""

    def __init__(self, paths: Sequence[Path], choice: Choice) -> None:
        self._paths = paths
        self._login = _Login(choice)

    def fetch(self, cancel_token: CancelToken, rejected: bool) -> Credential:
        if rejected or (self._login.oidc and self._login.oidc.has_expired):
            before = self._login.choice
            with contextlib.suppress(ConfigError):
                now = choose(self._paths, before.context)
                # If the context now names another server, its credentials are not for this one.
                if now and now != before and now.cluster.server == before.cluster.server:
                    self._login = _Login(now)
        return self._login.fetch(cancel_token)


class _Login:
    def __init__(self, choice: Choice) -> None:
        self.choice = choice
        user, folder = choice.user, choice.user_file.parent
        data, path = user.client_certificate_data, user.client_certificate
        self._certificate = _pem("client-certificate", data, path, folder)
        self._key = _pem("client-key", user.client_key_data, user.client_key, folder)
        if self._certificate and not self._key:
            raise ConfigError(
                f"The user of context {quoted(choice.context)} has a client-certificate but no client-key."
            )
        self._token_file = RotatingFile(folder / user.token_file, "tokenFile") if user.token_file else None
        self._impersonation = _impersonation(user)
        self.oidc = _oidc(choice)
        has_own = user.token or user.token_file or user.username or self._certificate
        settings = None if has_own else user.exec
        self._plugin = settings and ExecPlugin(settings, folder, _cluster_info(choice))
        if not self._plugin and not self.oidc:
            self.fetch(CancelToken())  # so that a mistake is raised at the call that loads

    def fetch(self, cancel_token: CancelToken) -> Credential:
        credential = self._plugin.run(cancel_token) if self._plugin else self._authorization(cancel_token)
        if self._certificate and self._key:
            credential = dataclasses.replace(credential, certificate=self._certificate(), key=self._key())
        headers = clean_headers(credential.headers + self._impersonation)
        return dataclasses.replace(credential, headers=headers)

    def _authorization(self, cancel_token: CancelToken) -> Credential:
        user = self.choice.user
        if self._token_file:
            try:
                return Credential((bearer(self._token_file()),))
            except ConfigError:
                if not user.token:
                    raise
        if user.token:
            return Credential((bearer(user.token.encode()),))
        if user.username:
            return Credential((basic(f"{user.username}:{user.password}".encode()),))
        return self.oidc.fetch(cancel_token) if self.oidc else Credential()


def _oidc(choice: Choice) -> Oidc | None:
    provider, setting = choice.user.auth_provider, "idp-certificate-authority"
    if provider is None or not provider.name:
        return None
    if provider.name != "oidc":
        raise ConfigError(
            f"The auth-provider {quoted(provider.name)} was removed from kubectl too. Use an exec plugin."
        )
    data, path = provider.config.get(f"{setting}-data", ""), provider.config.get(setting, "")
    return Oidc(provider.config, _pem(setting, data, path, choice.user_file.parent), choice.user_file)


def _impersonation(user: User) -> tuple[tuple[str, str], ...]:
    headers = [("Impersonate-Uid", user.as_uid)] if user.as_uid else []
    headers += [("Impersonate-Group", group) for group in user.as_groups]
    for key, values in user.as_user_extra.items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    if headers and not user.as_user:
        raise ConfigError("The kubeconfig has as-groups, as-uid or as-user-extra but no 'as' to go with it.")
    return (("Impersonate-User", user.as_user), *headers) if user.as_user else ()


def _cluster_info(choice: Choice) -> dict[str, Any]:
    cluster, authority = choice.cluster, _authority(choice)
    own = (each for each in cluster.extensions if each.get("name") == "client.authentication.k8s.io/exec")
    passed_on = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url", "disable-compression")
    info = {key: value for key, value in msgspec.to_builtins(cluster).items() if key in passed_on}
    info["certificate-authority-data"] = authority and base64.b64encode(authority()).decode()
    info["config"] = next((each.get("extension") for each in own), None)
    return {key: value for key, value in info.items() if value}

"""The endpoint and credentials of the user's own ApiClient, which is read and never changed."""

from __future__ import annotations

import os
import ssl
import sys
from collections.abc import Callable
from typing import Any

import urllib3

from informers._base.arguments import is_async
from informers._base.errors import ConfigError
from informers._client.credentials import Credential, RotatingFile, clean_headers
from informers._client.endpoint import Endpoint, proxy_url, server_url
from informers._runtime import forks
from informers._runtime.cancel import CancelToken


def client_endpoint(api_client: Any) -> Endpoint:
    configuration = getattr(api_client, "configuration", None)
    if configuration is None or not hasattr(api_client, "rest_client"):
        raise ConfigError(
            f"api_client must be a kubernetes.client.ApiClient, not {type(api_client).__name__}. "
            "Those of kubernetes.aio and kubernetes_asyncio work too. "
            "Pass a file as kubeconfig=, and for an API object such as CoreV1Api its .api_client."
        )
    if configuration.host in ("", "http://localhost"):  # the default, which differs between releases
        raise ConfigError(
            "The ApiClient has its default host, so no configuration was loaded before it was made. "
            "Load one first, or leave api_client out. If you mean localhost, write http://localhost:80."
        )
    url = server_url(configuration.host, "The ApiClient's host")
    manager = api_client.rest_client.pool_manager
    is_sync = isinstance(manager, urllib3.PoolManager)
    settings = _urllib3_settings(api_client) if is_sync else _aiohttp_settings(api_client, url)
    verify = urllib3.util.resolve_cert_reqs(settings.get("cert_reqs")) != ssl.CERT_NONE
    file, data = (settings.get(name) if verify else None for name in ("ca_certs", "ca_cert_data"))
    flags = ssl.VerifyFlags(urllib3.util.create_urllib3_context().verify_flags)
    if getattr(configuration, "disable_strict_ssl_verification", False):
        flags &= ~ssl.VERIFY_X509_STRICT
    expected_name = settings.get("assert_hostname")
    return Endpoint(
        url=url,
        credentials=_ClientCredentials(api_client).fetch,
        authority=RotatingFile(os.path.expanduser(file), "CA file") if file else None,
        extra_authority=(data.encode() if isinstance(data, str) else data) or None,
        verify=verify,
        verify_flags=flags,
        server_name=settings.get("server_hostname") or None,
        assert_hostname=None if expected_name is True else expected_name,
        proxy=proxy_url(str(settings["proxy"])) if settings["proxy"] else None,
        proxy_headers=dict(clean_headers((settings["proxy_headers"] or {}).items())),
        proxy_tls=getattr(manager, "proxy_ssl_context", None),
        proxy_trusts_public_roots=False,
    )


def _urllib3_settings(api_client: Any) -> dict[str, Any]:
    """What the client has made of its configuration. Releases differ in that, as on `no_proxy`."""
    manager = api_client.rest_client.pool_manager
    return {
        "ca_certs": api_client.configuration.ssl_ca_cert,  # A manager that the user put in may name none.
        **manager.connection_pool_kw,
        "proxy": manager.proxy or getattr(manager, "proxy_url", None),
        "proxy_headers": getattr(manager, "proxy_headers", None),
    }


def _aiohttp_settings(api_client: Any, url: urllib3.util.Url) -> dict[str, Any]:
    """Those that an asyncio client uses, under urllib3's names. It ignores `assert_hostname`."""
    from urllib.request import getproxies, proxy_bypass

    configuration = api_client.configuration
    session = getattr(configuration, "client_session_kwargs", None) or {}
    proxy = api_client.rest_client.proxy or session.get("proxy")
    trusts_environment = session.get("trust_env", getattr(configuration, "trust_env", True))
    if not proxy and trusts_environment and not proxy_bypass((url.host or "").strip("[]")):
        proxy = getproxies().get(str(url.scheme), "")
        proxy = None if proxy.startswith("https:") else proxy  # aiohttp ignores such a one there
    return {
        "cert_reqs": ssl.CERT_REQUIRED if configuration.verify_ssl else ssl.CERT_NONE,
        "ca_certs": configuration.ssl_ca_cert,
        "ca_cert_data": getattr(configuration, "ca_cert_data", None),
        "server_hostname": configuration.tls_server_name,
        "proxy": proxy,
        "proxy_headers": api_client.rest_client.proxy_headers,
    }


class _ClientCredentials:
    def __init__(self, api_client: Any) -> None:
        self._client = api_client
        self._host = api_client.configuration.host
        self._files: dict[str, RotatingFile] = {}
        self._loop = asyncio._get_running_loop() if (asyncio := sys.modules.get("asyncio")) else None

    def fetch(self, cancel_token: CancelToken, rejected: bool) -> Credential:
        configuration = self._client.configuration
        headers = {name.title(): str(value) for name, value in self._client.default_headers.items()}
        if headers.get("User-Agent", "").startswith("OpenAPI-Generator/"):
            del headers["User-Agent"]
        if self._client.cookie:
            headers["Cookie"] = self._client.cookie
        headers |= {name.title(): value for name, value in self._auth_headers(cancel_token)}
        if configuration.host != self._host:
            raise ConfigError(
                "The ApiClient's host has changed, so its credentials may be another cluster's. "
                "Make a new factory, and give each cluster a Configuration of its own."
            )
        # The hook that just ran may have pointed the configuration at new files.
        files = (configuration.cert_file, configuration.key_file) if configuration.cert_file else ()
        paths = [path for path in files if path]
        self._files = {
            each: self._files.get(each) or RotatingFile(each, "client certificate") for each in paths
        }
        certificate, key, *_ = [*(self._files[path]() for path in paths), None, None]
        return Credential(clean_headers(headers.items()), certificate, key)

    def _auth_headers(self, cancel_token: CancelToken) -> list[tuple[str, str]]:
        """Asking the Configuration for them runs its refresh hook."""
        configuration = self._client.configuration

        def call(method: Callable[..., Any], *arguments: str) -> Any:
            if not is_async(method):
                return method(*arguments)
            with forks.late_import():
                from informers._client.auth.async_client import result_of
            loop = self._loop if is_async(configuration.refresh_api_key_hook) else None
            return result_of(lambda: method(*arguments), loop, cancel_token)

        try:
            headers = [(entry["key"], entry["value"]) for entry in call(configuration.auth_settings).values()]
            if not headers:
                # Releases disagree on the name of the key, and some ignore the one that their loader sets.
                names = [name for name in ("BearerToken", "authorization") if name in configuration.api_key]
                keys = (call(configuration.get_api_key_with_prefix, name) for name in names[:1])
                headers = [("Authorization", key) for key in keys]
        except Exception as error:
            # Only the type: the text of somebody else's exception may quote the token.
            raise ConfigError(f"Refreshing the client's credentials raised {type(error).__name__}.") from None
        return [(name, value) for name, value in headers if value]

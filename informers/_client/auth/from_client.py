"""The endpoint and credentials of the user's own ApiClient, which is read and never changed."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from informers._base.callbacks import is_async
from informers._base.errors import ConfigError
from informers._client.credentials import Credential, RotatingFile, clean_headers
from informers._client.endpoint import Endpoint, is_exempt, proxy_url, server_url
from informers._runtime import forks
from informers._runtime.cancel import CancelToken


def client_endpoint(api_client: Any) -> Endpoint:
    configuration = getattr(api_client, "configuration", None)
    if configuration is None or not hasattr(api_client, "default_headers"):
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
    use_proxy = configuration.proxy and not is_exempt(url, getattr(configuration, "no_proxy", None) or "")
    expected_name = configuration.assert_hostname
    return Endpoint(
        url=url,
        credentials=_ClientCredentials(api_client),
        authority=_authority(configuration) if configuration.verify_ssl and url.scheme == "https" else None,
        verify=bool(configuration.verify_ssl),
        check_hostname=expected_name is not False,
        server_name=configuration.tls_server_name
        or (expected_name if isinstance(expected_name, str) else None),
        proxy=proxy_url(configuration.proxy) if use_proxy else None,
        proxy_headers=dict(configuration.proxy_headers or {}),
        proxy_tls=getattr(configuration, "proxy_ssl_context", None),
    )


def _authority(configuration: Any) -> Callable[[], bytes] | None:
    if configuration.ssl_ca_cert:
        return RotatingFile(configuration.ssl_ca_cert, "CA file")
    data = getattr(configuration, "ca_cert_data", None)
    return (lambda: data.encode() if isinstance(data, str) else data) if data else None


class _ClientCredentials:
    def __init__(self, api_client: Any) -> None:
        self._client = api_client
        self._files: dict[str, RotatingFile] = {}
        self._loop = asyncio._get_running_loop() if (asyncio := sys.modules.get("asyncio")) else None

    def fetch(self, cancel_token: CancelToken, *, rejected: bool) -> Credential:
        configuration = self._client.configuration
        headers = {name.title(): str(value) for name, value in self._client.default_headers.items()}
        if headers.get("User-Agent", "").startswith("OpenAPI-Generator/"):
            del headers["User-Agent"]
        if self._client.cookie:
            headers["Cookie"] = self._client.cookie
        headers |= {name.title(): value for name, value in self._auth_headers(cancel_token)}
        # The hook that just ran may have pointed the configuration at new files.
        paths = [path for path in (configuration.cert_file, configuration.key_file) if path]
        self._files = {
            path: self._files.get(path) or RotatingFile(path, "client certificate") for path in paths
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
                headers = [
                    ("Authorization", call(configuration.get_api_key_with_prefix, name)) for name in names[:1]
                ]
        except Exception as error:
            # Only the type: the text of somebody else's exception may quote the token.
            raise ConfigError(f"Refreshing the client's credentials raised {type(error).__name__}.") from None
        return [(name, value) for name, value in headers if value]

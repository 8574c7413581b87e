"""urllib3 connection pools for an endpoint, direct or through a proxy."""

from __future__ import annotations

import ssl
from typing import Any
from urllib.parse import unquote, unquote_to_bytes

import urllib3

from informers._client.credentials import basic
from informers._client.endpoint import Endpoint, origin_of
from informers._client.tls import proxy_tls_context
from informers._client.urllib3_hooks import with_hooks

_IDLE_CONNECTIONS = 8


def open_pool(endpoint: Endpoint, tls: ssl.SSLContext | None) -> urllib3.HTTPConnectionPool:
    options: dict[str, Any] = {"maxsize": _IDLE_CONNECTIONS}
    if tls is not None:
        names = {"server_hostname": endpoint.server_name, "assert_hostname": endpoint.assert_hostname}
        options |= {"ssl_context": tls, **names}
    proxy = endpoint.proxy
    manager: urllib3.PoolManager
    if proxy is None:
        manager = urllib3.PoolManager(**options)
    elif proxy.scheme in ("http", "https"):
        headers = urllib3.HTTPHeaderDict(endpoint.proxy_headers)
        if proxy.auth:
            headers.setdefault(*basic(unquote_to_bytes(proxy.auth), "Proxy-Authorization"))
        if proxy.scheme == "https":
            options["proxy_ssl_context"] = endpoint.proxy_tls or proxy_tls_context(endpoint)
            # On the way to an http:// server, urllib3 2.6 checks the proxy with this one.
            options.setdefault("ssl_context", options["proxy_ssl_context"])
        manager = urllib3.ProxyManager(origin_of(proxy), proxy_headers=dict(headers), **options)
    else:
        from urllib3.contrib.socks import SOCKSProxyManager

        name, _, password = (unquote(part) or None for part in (proxy.auth or "").partition(":"))
        manager = SOCKSProxyManager(origin_of(proxy), name, password, **options)
    return with_hooks(manager).connection_from_url(origin_of(endpoint.url))

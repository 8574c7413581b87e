"""Where a server is, and how to reach and recognize it."""

from __future__ import annotations

import contextlib
import ipaddress
import os
import ssl
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import urllib3

from informers._base.errors import ConfigError
from informers._client.credentials import CredentialSource


@dataclass(frozen=True, repr=False, kw_only=True)
class Endpoint:
    """A server's address, with the TLS and proxy settings and the credentials for it."""

    url: urllib3.util.Url
    credentials: CredentialSource
    authority: Callable[[], bytes] | None = None
    """The CA bundle. Without one, the system's is used."""
    extra_authority: bytes | None = None
    """Trusted beside the bundle."""
    verify: bool = True
    verify_flags: ssl.VerifyFlags = ssl.VERIFY_X509_PARTIAL_CHAIN
    """The default is as in Go: an intermediate that is given is trusted, and so is an older cluster's CA."""
    server_name: str | None = None
    assert_hostname: str | Literal[False] | None = None
    """As in urllib3: the name to expect if it is not the one that is sent, or False to take any."""
    proxy: urllib3.util.Url | None = None
    proxy_headers: Mapping[str, str] = field(default_factory=dict)
    proxy_tls: ssl.SSLContext | None = None
    proxy_trusts_public_roots: bool = True
    """kubectl checks an HTTPS proxy against the cluster's CA, and other programs against the system's."""
    compress: bool = True
    namespace: str = ""
    """Where kubectl would look if given none."""

    def __post_init__(self) -> None:
        _check_host_name(self.server_name or "", "The TLS server name")

    def require_privacy(self, secret: str) -> None:
        """Raises if a request could be read on its way, which a proxy is part of."""
        for hop in (self.url, self.proxy):
            if self.url.scheme == "http" and hop and not _is_loopback(hop):
                raise ConfigError(
                    f"Not sending {secret} to {origin_of(self.url)}: it would reach {hop.host} in plain "
                    "text, and credentials go unencrypted only to loopback. Use https://, or a tunnel "
                    "from localhost, or leave the credentials out if the server needs none."
                )


def _is_loopback(url: urllib3.util.Url) -> bool:
    """Other names do not count, whatever they resolve to now, as DNS may answer differently later."""
    host = (url.host or "").strip("[]").removesuffix(".")
    with contextlib.suppress(ValueError):
        address = ipaddress.ip_address(host)
        return (getattr(address, "ipv4_mapped", None) or address).is_loopback
    return host == "localhost"


def _check_host_name(name: str, what: str) -> None:
    try:
        name.encode("idna")  # as sockets and TLS will
    except UnicodeError:
        raise ConfigError(f"{what} is no host name: a part between its dots is empty or too long.") from None


def address_of(url: urllib3.util.Url) -> str:
    """The host and port, also where the URL leaves the port out."""
    return f"{url.host}:{url.port or (443 if url.scheme == 'https' else 80)}"


def origin_of(url: urllib3.util.Url) -> str:
    """The part of a URL that is safe to show: a password or a secret path is left out."""
    return f"{url.scheme}://{url.netloc}"


def _parse_url(text: str, what: str, *, default_scheme: str, schemes: tuple[str, ...]) -> urllib3.util.Url:
    text = text.strip()
    try:
        url = urllib3.util.parse_url(text if "://" in text else f"{default_scheme}://{text}")
    except ValueError:
        url = urllib3.util.Url()
    if url.scheme not in schemes or not url.host or not url.host.isprintable() or " " in url.host:
        raise ConfigError(f"{what} must look like {default_scheme}://host:port ({', '.join(schemes)} work).")
    _check_host_name(url.host, what)
    return url


def _as_prefix(url: urllib3.util.Url) -> urllib3.util.Url:
    return url._replace(path=(url.path or "").rstrip("/"), query=None, fragment=None)


def exact_url(text: str, what: str, *, default_scheme: str = "https") -> urllib3.util.Url:
    """The URL of one request, with its trailing slash and query."""
    return _parse_url(text, what, default_scheme=default_scheme, schemes=("https", "http"))


def server_url(text: str, what: str, *, default_scheme: str = "https") -> urllib3.util.Url:
    """The URL that the API's paths are appended to."""
    return _as_prefix(exact_url(text, what, default_scheme=default_scheme))


def proxy_url(text: str) -> urllib3.util.Url:
    schemes = ("http", "https", "socks5", "socks5h", "socks4", "socks4a")
    return _as_prefix(_parse_url(text, "The proxy's URL", default_scheme="http", schemes=schemes))


def kubectl_proxy_url(text: str) -> urllib3.util.Url:
    """Go lets a SOCKS5 proxy look the server's name up, which urllib3 calls socks5h."""
    url = proxy_url(text)
    return url._replace(scheme="socks5h") if url.scheme == "socks5" else url


def proxy_from_environment(server: urllib3.util.Url) -> urllib3.util.Url | None:
    """As Go does it: HTTPS_PROXY or HTTP_PROXY, except for loopback and what NO_PROXY lists."""

    def variable(name: str) -> str:
        return os.environ.get(name.upper()) or os.environ.get(name, "")

    proxy = variable(f"{server.scheme}_proxy")
    if not proxy or _is_exempt(server, f"localhost,127.0.0.0/8,::1,{variable('no_proxy')}"):
        return None
    return kubectl_proxy_url(proxy)


def _is_exempt(server: urllib3.util.Url, no_proxy: str) -> bool:
    host = (server.host or "").strip("[]")
    names = (host, address_of(server))
    for entry in no_proxy.lower().replace(" ", "").split(","):
        suffix = "." + entry.lstrip("*.")  # with a leading dot an entry is for subdomains alone
        if entry == "*" or entry in names or (entry and any(name.endswith(suffix) for name in names)):
            return True
        try:
            if ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False):
                return True
        except ValueError:
            continue
    return False

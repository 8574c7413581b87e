"""TLS contexts from certificates held in memory."""

from __future__ import annotations

import contextlib
import os
import ssl
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import certifi

from informers._base.errors import ConfigError
from informers._client.endpoint import Endpoint


class ClosingSocket(ssl.SSLSocket):
    """Early releases of Python 3.11 and 3.12 leave a socket open that is reset just before its handshake."""

    def recv(self, buflen: int = 1024, flags: int = 0) -> bytes:
        try:
            return super().recv(buflen, flags)
        except ConnectionError:
            if self.version() is None:
                self.close()
            raise


def tls_context(
    endpoint: Endpoint, authority: bytes | None, certificate: bytes | None, key: bytes | None
) -> ssl.SSLContext:
    context = _trusting(endpoint, authority, and_public_roots=False)
    if certificate:
        with _readable_by_path(certificate + b"\n" + (key or b"")) as path:
            try:
                context.load_cert_chain(path, password="")  # with no password OpenSSL would prompt
            except ssl.SSLError as error:
                problem = error.reason or "they are not PEM, or the key is encrypted"
                raise ConfigError(f"The client certificate and key cannot be used: {problem}.") from None
    return context


def proxy_tls_context(endpoint: Endpoint) -> ssl.SSLContext:
    authority = endpoint.authority() if endpoint.authority else None
    return _trusting(endpoint, authority, and_public_roots=endpoint.proxy_trusts_public_roots)


def _load_public_roots(context: ssl.SSLContext) -> None:
    context.load_default_certs()
    if not _has_system_roots():  # as in python.org's builds for macOS, and in some container images
        context.load_verify_locations(certifi.where())


def _has_system_roots() -> bool:
    """Whoever has set OpenSSL's variables has chosen what to trust, even if that is nothing."""
    paths = ssl.get_default_verify_paths()
    is_chosen = os.environ.get(paths.openssl_cafile_env) or os.environ.get(paths.openssl_capath_env)
    # OpenSSL reads a folder on demand, so the context cannot say whether it has any.
    in_folder = paths.capath and any(Path(paths.capath).glob("*.0"))
    return sys.platform == "win32" or bool(is_chosen or paths.cafile or in_folder)


def _trusting(endpoint: Endpoint, authority: bytes | None, *, and_public_roots: bool) -> ssl.SSLContext:
    # Not create_urllib3_context: it writes session keys to SSLKEYLOGFILE, and may be patched for pyOpenSSL.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.sslsocket_class = ClosingSocket
    context.verify_flags |= endpoint.verify_flags
    context.hostname_checks_common_name = False
    bundles = [bundle for bundle in (authority, endpoint.extra_authority) if bundle is not None]
    for bundle in bundles:
        try:
            is_pem = b"-----BEGIN" in bundle
            context.load_verify_locations(cadata=bundle.decode("ascii", "ignore") if is_pem else bundle)
        except (ssl.SSLError, ValueError):
            raise ConfigError("The certificate authority is not a PEM certificate.") from None
    if not endpoint.verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    elif and_public_roots or not bundles:
        _load_public_roots(context)
    return context


@contextlib.contextmanager
def _readable_by_path(content: bytes) -> Iterator[str]:
    """ssl loads keys from files only. On Linux that takes no disk, which a pod may not have to write to."""
    if sys.platform == "linux" and hasattr(os, "memfd_create") and os.path.isdir("/proc/self/fd"):
        with open(os.memfd_create("key"), "wb", buffering=0) as file:
            file.write(content)
            yield f"/proc/self/fd/{file.fileno()}"
    else:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "key.pem")
            path.write_bytes(content)
            yield str(path)

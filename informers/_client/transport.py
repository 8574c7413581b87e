"""Requests with credentials and timeouts, which another thread can end."""

from __future__ import annotations

import contextlib
import http.client
import ssl
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import quote, unquote_to_bytes, urlencode, urljoin

import urllib3
from urllib3.util.ssl_match_hostname import CertificateError

from informers._base.errors import ConfigError, InformerError, TransportError, drop_traceback
from informers._base.text import printable
from informers._base.version import __version__
from informers._client.body import Body
from informers._client.credentials import Credential, CredentialCache, basic
from informers._client.endpoint import Endpoint, address_of, origin_of
from informers._client.pools import open_pool
from informers._client.sockets import Attempt, current_attempt
from informers._client.tls import tls_context
from informers._runtime import forks
from informers._runtime.cancel import Cancelled, CancelToken
from informers._runtime.clock import Deadline
from informers._runtime.pausing import Slots

_CONNECT_TIMEOUT = 10.0
# Load balancers forget idle connections without a word, and a request on such a one would hang.
_REUSE_WITHIN = 30.0
# A handshake takes a second descriptor, and hundreds of watches may connect at once.
_CONNECTS_AT_ONCE = 32
_MAX_REDIRECTS = 5
# From 128 kB on, malloc maps new memory for each.
_BLOCK = 120 * 1024
_ALLOWED_IN_TARGETS = "/?%:@!$&'()*+,;="
# Any other header may be a credential, such as a gateway's key.
_NO_SECRETS = ("user-agent", "accept", "content-type", "impersonate-")
# Unlike other errors of TLS, these say nothing of the settings, so the next connection may well work.
_ONE_CONNECTIONS_FAULTS = ("EOF", "UNEXPECTED_MESSAGE", "BAD_RECORD_MAC", "ALERT_INTERNAL_ERROR")
_FAILURES = (urllib3.exceptions.HTTPError, http.client.HTTPException, OSError, zlib.error)


@dataclass(frozen=True, repr=False)
class Payload:
    """What makes a request other than a GET."""

    method: str
    content_type: str
    body: bytes


class ReadTimeout(TransportError):
    """The connection was open, and nothing came in time."""


class Response:
    """A status and headers, with a body that has yet to be read."""

    def __init__(self, response: urllib3.BaseHTTPResponse, attempt: Attempt, transport: Transport) -> None:
        self.status = response.status
        self.reason = response.reason or ""
        self.headers = response.headers
        self.peek: Callable[[bytes], None] | None = None
        """`read` shows it the start of the body, as soon as that has come."""
        self._response = response
        self._attempt = attempt
        self._transport = transport

    def blocks(self) -> Iterator[bytes]:
        """The body, as it arrives."""
        attempt = self._attempt
        blocks = attempt.chunked_body(self._release) if attempt.chunked_body else self._unchunked_blocks()
        if self.headers.get("Content-Encoding", "").lower() in ("gzip", "x-gzip"):
            blocks = _decompressed(blocks)
        with self._transport.explaining_failures(attempt.token):
            yield from blocks
        # Shutting down a body that has no framing looks like its end.
        attempt.token.check()

    def _release(self) -> None:
        """The body has been read to its end, so the connection may serve another request."""
        self._attempt.detach()
        if not self._attempt.token.is_cancelled:  # or else its socket may have been shut down
            self._response.release_conn()

    def _unchunked_blocks(self) -> Iterator[bytes]:
        while block := self._response.read1(_BLOCK, decode_content=False):
            if self._response.connection is None:
                self._attempt.detach()  # it is back in the pool, and may be another's by now
            yield block

    def read(self, limit: int, deadline: Deadline, body: Body | None = None) -> memoryview:
        """The body, or its start if that is already more than `limit` bytes or the deadline has passed."""
        body = body or Body()
        for block in self.blocks():
            if self.peek and not body.size:
                self.peek(block)
            body.add(block)
            if body.size > limit or deadline.passed:
                break
        return body.view()

    def set_timeout(self, timeout: float) -> None:
        with contextlib.suppress(OSError):  # already closed, if the body was empty
            self._attempt.socket.settimeout(timeout)

    def close(self) -> None:
        self._attempt.detach()
        self._attempt.chunked_body = None
        self._response.close()
        self._response.release_conn()


class Transport:
    """Makes the requests to one server: it adds credentials, follows redirects and explains failures."""

    def __init__(self, endpoint: Endpoint, cluster: str | None = None) -> None:
        self.origin = origin_of(endpoint.url)
        self.server = f"{cluster} ({self.origin})" if cluster else self.origin
        """For messages."""
        self._endpoint = endpoint
        self._credentials = CredentialCache(endpoint.credentials)
        self._lock = threading.RLock()
        self._connect_slots = Slots(_CONNECTS_AT_ONCE)
        self._closed = False
        self._pool: urllib3.HTTPConnectionPool | None = None
        self._last_used = 0.0
        self._tls: ssl.SSLContext | None = None
        self._tls_material: tuple[bytes | None, ...] | None = None

    @contextlib.contextmanager
    def request(
        self,
        path: str,
        query: Mapping[str, str],
        accept: str,
        timeout: float,
        token: CancelToken,
        payload: Payload | None = None,
    ) -> Iterator[Response]:
        """A GET, unless there is a payload. `timeout` is for each silence, not for the whole response."""
        token.check()
        # The path of the server's URL may be a secret, and so may a redirect's. Neither gets into a log.
        logged = quote(path, _ALLOWED_IN_TARGETS) + (f"?{urlencode(query)}" if query else "")
        target = f"{self._endpoint.url.path}{logged}"
        credential = self._credentials.current(token)
        renewed = False
        for _ in range(_MAX_REDIRECTS + 2):
            with contextlib.closing(
                self._send(target, logged, payload, accept, credential, timeout, token)
            ) as response:
                if response.status in (301, 302, 303, 307, 308) and "Location" in response.headers:
                    target = self._redirected(target, response.headers["Location"])
                    continue
                if response.status == 401 and not renewed:
                    rejected, renewed = credential, True
                    credential = self._credentials.instead_of(rejected, token)
                    if credential != rejected:
                        continue
                yield response
                return
        raise TransportError(f"{self.server} redirects in a circle.")

    def drop_idle_connections(self) -> None:
        with self._lock:
            pool, self._pool = self._pool, None
        if pool is not None:
            pool.close()  # one that is in use closes when its request ends

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self.drop_idle_connections()

    @contextlib.contextmanager
    def explaining_failures(self, token: CancelToken) -> Iterator[None]:
        try:
            yield
        except _FAILURES as error:
            drop_traceback(error)
            token.check()
            self.drop_idle_connections()  # whatever broke this connection probably took them too
            proxy = self._endpoint.proxy
            route = f"{self.server} through {origin_of(proxy)}" if proxy else self.server
            # Not chained: urllib3's errors quote the URL, whose path may be a secret.
            raise _explain(error, route) from None

    def _send(
        self,
        target: str,
        logged: str,
        payload: Payload | None,
        accept: str,
        credential: Credential,
        timeout: float,
        token: CancelToken,
    ) -> Response:
        endpoint = self._endpoint
        if endpoint.proxy and endpoint.proxy.scheme in ("http", "https") and endpoint.url.scheme == "http":
            target, logged = self.origin + target, self.origin + logged
        headers = self._headers(accept, credential)
        if payload:
            headers["Content-Type"] = payload.content_type
        may_retry = True
        while True:
            attempt = Attempt(token, self._connect_slots, target)
            pool = self._pool_for(credential)
            earlier = current_attempt.set(attempt)
            try:
                with self.explaining_failures(token), contextlib.suppress(urllib3.exceptions.ClosedPoolError):
                    response = pool.urlopen(
                        payload.method if payload else "GET",
                        logged,
                        body=payload.body if payload else None,
                        headers=headers,
                        timeout=urllib3.Timeout(connect=min(timeout, _CONNECT_TIMEOUT), read=timeout),
                        retries=False,
                        redirect=False,
                        assert_same_host=False,
                        preload_content=False,
                    )
                    return Response(response, attempt, self)
                # Another thread has just dropped the pool, and nothing was sent.
            except BaseException as error:
                attempt.detach()
                # A kept connection may have been closed just now. The next one is new.
                if not (may_retry and attempt.reused_a_connection and type(error) is TransportError):
                    raise
                may_retry = False
            finally:
                current_attempt.reset(earlier)

    def _headers(self, accept: str, credential: Credential) -> urllib3.HTTPHeaderDict:
        headers = urllib3.HTTPHeaderDict()
        for name, value in credential.headers:
            headers.add(name, value.encode().decode("latin-1"))  # Go reads header bytes as UTF-8
        if self._endpoint.url.auth and "Authorization" not in headers:
            headers.add(*basic(unquote_to_bytes(self._endpoint.url.auth)))
        for name in headers:
            if not name.lower().startswith(_NO_SECRETS):
                self._endpoint.require_privacy(f"the {name} header")
        headers.setdefault("User-Agent", f"informers/{__version__}")
        headers["Accept"] = accept
        headers["Accept-Encoding"] = "gzip" if self._endpoint.compress else "identity"
        return headers

    def _pool_for(self, credential: Credential) -> urllib3.HTTPConnectionPool:
        with self._lock:
            if self._closed:
                raise Cancelled
            if self._endpoint.url.scheme == "https":
                self._follow_certificates(credential)
            if time.monotonic() - self._last_used > _REUSE_WITHIN:
                self.drop_idle_connections()
            self._last_used = time.monotonic()
            if self._pool is None:
                with forks.late_import():  # for a proxy
                    self._pool = open_pool(self._endpoint, self._tls)
            return self._pool

    def _follow_certificates(self, credential: Credential) -> None:
        authority = self._endpoint.authority
        material = (authority() if authority else None, credential.certificate, credential.key)
        if material == self._tls_material:
            return
        try:
            with forks.network_step():
                self._tls = tls_context(self._endpoint, *material)
        except ConfigError:
            if self._tls is None:
                raise
            return  # halfway through a rotation, the new certificate does not fit the old key
        self._tls_material = material
        self.drop_idle_connections()

    def _redirected(self, target: str, location: str) -> str:
        try:
            url = urllib3.util.parse_url(urljoin(self.origin + target, location))
        except ValueError:
            raise TransportError(f"{self.server} redirects to something that is not a URL.") from None
        if (url.scheme, address_of(url)) != (self._endpoint.url.scheme, address_of(self._endpoint.url)):
            raise TransportError(
                f"{self.server} redirects to {printable(origin_of(url))}, and credentials are not sent to "
                "other hosts. If that is a login page, log in; if it is the cluster, use its URL."
            )
        return url.request_uri


def _decompressed(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """In blocks of a bounded size, however well the data is compressed."""
    decompressor = zlib.decompressobj(wbits=31)
    for block in blocks:
        while (data := decompressor.decompress(block, _BLOCK)) or decompressor.unused_data:
            if data:
                yield data
            block = decompressor.unconsumed_tail
            if decompressor.eof:  # another gzip member may follow
                block, decompressor = decompressor.unused_data, zlib.decompressobj(wbits=31)


def _explain(error: BaseException, route: str) -> InformerError:
    is_socket_timeout = isinstance(error, TimeoutError) and error.errno is None
    if is_socket_timeout or isinstance(error, urllib3.exceptions.ReadTimeoutError):
        return ReadTimeout(f"{route} did not answer in time.")
    if isinstance(error, zlib.error):
        return TransportError(f"{route} sent a reply that cannot be decompressed.")
    cause = error
    while inner := next((a for a in (*cause.args, cause.__cause__) if isinstance(a, Exception)), None):
        cause = inner
    if isinstance(cause, ssl.SSLCertVerificationError | CertificateError):
        problem = printable(getattr(cause, "verify_message", None) or str(cause), 200).rstrip(".")
        advice = "Check certificate-authority and tls-server-name."
        return TransportError(f"The certificate of {route} is not trusted: {problem}. {advice}", tls=True)
    detail = printable(getattr(cause, "strerror", None) or str(cause), 200)
    if "Tunnel connection failed: 407" in detail:
        advice = "Put user:password@ in its URL."
        return ConfigError(f"Cannot reach {route}, which requires authentication (407). {advice}")
    if isinstance(cause, ssl.SSLError) and not any(sign in detail for sign in _ONE_CONNECTIONS_FAULTS):
        return TransportError(f"TLS with {route} failed: {detail}.", tls=True)
    if isinstance(cause, http.client.InvalidURL):
        return ConfigError(f"Cannot use the URL of {route}: it has spaces or control characters in it.")
    if isinstance(cause, http.client.IncompleteRead | ValueError) and not isinstance(cause, OSError):
        detail = "the reply was cut short"
    return TransportError(f"The connection to {route} failed: {detail}.")

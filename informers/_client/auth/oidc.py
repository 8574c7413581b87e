"""The `oidc` auth provider.

The official refresh has no time limit, needs a client secret, and skips TLS verification of the issuer.
"""

from __future__ import annotations

import base64
import contextlib
import math
import os
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from urllib.parse import quote_plus, urlencode

import msgspec

from informers._base.errors import ConfigError, TransportError
from informers._base.log import log
from informers._base.text import printable
from informers._client.credentials import Credential, basic, bearer, lifetime_until
from informers._client.endpoint import Endpoint, exact_url, proxy_from_environment
from informers._client.responses import JSON
from informers._client.transport import Payload, Transport
from informers._runtime.cancel import POLL_INTERVAL, CancelToken
from informers._runtime.clock import Deadline

_TIMEOUT = 15.0
_MAX_REPLY_BYTES = 1024 * 1024
# As in kubectl.
_EXPIRY_MARGIN = 10.0
# kubectl holds its lock for one write. An older lock was left behind by a program that was killed.
_LOCK_PATIENCE = 2.0


class _Claims(msgspec.Struct):
    exp: float = math.inf


class _Answer(msgspec.Struct):
    token_endpoint: str = ""
    id_token: str = ""
    refresh_token: str = ""
    error: str = ""


class Oidc:
    def __init__(
        self, settings: Mapping[str, str], authority: Callable[[], bytes] | None, kubeconfig: Path
    ) -> None:
        self._settings = dict(settings)
        self._authority = authority
        self._kubeconfig = kubeconfig

    @property
    def has_expired(self) -> bool:
        return self._expiry() - _EXPIRY_MARGIN <= time.time()

    def fetch(self, cancel_token: CancelToken) -> Credential:
        if self.has_expired:
            self._refresh(cancel_token)
        lifetime = lifetime_until(self._expiry())
        return Credential((bearer(self._settings["id-token"].encode()),), lifetime=lifetime)

    def _expiry(self) -> float:
        try:
            claims = self._settings["id-token"].split(".")[1]
            return msgspec.json.decode(base64.urlsafe_b64decode(claims + "=="), type=_Claims).exp
        except (LookupError, msgspec.DecodeError, ValueError):
            return 0.0

    def _refresh(self, cancel_token: CancelToken) -> None:
        settings = self._settings
        for needed in ("refresh-token", "idp-issuer-url", "client-id"):
            if not settings.get(needed):
                raise ConfigError(f"The OIDC token has expired, and there is no {needed}. Log in again.")
        issuer = settings["idp-issuer-url"].rstrip("/")
        url = self._ask(f"{issuer}/.well-known/openid-configuration", None, cancel_token).token_endpoint
        form = {"grant_type": "refresh_token", "refresh_token": settings["refresh-token"]}
        client, secret = settings["client-id"], settings.get("client-secret")
        answer = _Answer()
        # Issuers take the client's secret in a header or in the form, and do not say which.
        if secret:
            login = basic(f"{quote_plus(client)}:{quote_plus(secret)}".encode())
            answer = self._ask(url, form, cancel_token, login)
        if not answer.id_token:
            form |= {"client_id": client} | ({"client_secret": secret} if secret else {})
            answer = self._ask(url, form, cancel_token)
        if not answer.id_token:
            cause = printable(answer.error, 40) or "no id_token"
            raise ConfigError(f"The OIDC issuer refused to refresh the token ({cause}). Log in again.")
        new = {"id-token": answer.id_token, "refresh-token": answer.refresh_token or form["refresh_token"]}
        if new["refresh-token"] != settings["refresh-token"]:
            self._save({settings[name]: value for name, value in new.items() if settings.get(name)})
        settings.update(new)

    def _ask(
        self, address: str, form: dict[str, str] | None, cancel_token: CancelToken, *headers: tuple[str, str]
    ) -> _Answer:
        url = exact_url(address, "The OIDC issuer's URL and its token_endpoint")
        endpoint = Endpoint(
            url=url._replace(path="", query=None, fragment=None),
            credentials=lambda *_: Credential(headers),
            authority=self._authority,
            proxy=proxy_from_environment(url),
        )
        # Discovery too, as its answer says where the token goes.
        endpoint.require_privacy("the OIDC refresh token")
        encoded = urlencode(form or {}).encode()
        payload = Payload("POST", "application/x-www-form-urlencoded", encoded) if form else None
        with contextlib.closing(Transport(endpoint)) as transport:
            request = transport.request(url.request_uri, {}, JSON, _TIMEOUT, cancel_token, payload)
            with request as response:
                body = response.read(_MAX_REPLY_BYTES, Deadline(_TIMEOUT))
        try:
            return msgspec.json.decode(body, type=_Answer)
        except (msgspec.DecodeError, ValueError):
            raise TransportError(
                f"The OIDC issuer {transport.origin} answered {response.status}, and not in JSON."
            ) from None

    def _save(self, replacements: Mapping[str, str]) -> None:
        """The old refresh token is spent, so kubectl would be logged out. Nothing else changes."""
        path, lock = self._kubeconfig.resolve(), Path(f"{self._kubeconfig}.lock")
        try:
            with contextlib.ExitStack() as cleanup:
                if _take_lock(lock):
                    cleanup.callback(lock.unlink)
                content = path.read_bytes()
                for old, new in replacements.items():
                    for encoding in ("utf-8", "utf-16-le"):
                        content = content.replace(old.encode(encoding), new.encode(encoding))
                draft = Path(cleanup.enter_context(tempfile.TemporaryDirectory(dir=path.parent)), path.name)
                draft.write_bytes(content)
                draft.chmod(path.stat().st_mode)
                os.replace(draft, path)
        except OSError as error:
            problem = f"Cannot save the refreshed OIDC token in {path}: {error.strerror}"
            log.warning("%s. Others must log in again", problem)


def _take_lock(lock: Path) -> bool:
    """Creates the file by which kubectl locks a kubeconfig. False if another's does not go away."""
    deadline = Deadline(_LOCK_PATIENCE)
    while not deadline.passed:
        with contextlib.suppress(FileExistsError):
            lock.touch(exist_ok=False)
            return True
        time.sleep(POLL_INTERVAL)
    return False

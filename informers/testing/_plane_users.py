"""Users of a ControlPlane that are made up after its start, when the server has read its file of tokens.

The server asks a webhook about tokens that it does not know. The proxy plays that webhook, and so no port is
opened. It finds each user in a private folder, in a file that is named by the hash of the token.
"""

from __future__ import annotations

import json
import secrets
from pathlib import Path

from informers.testing._loopback_proxy import TOKEN_WEBHOOK, user_file
from informers.testing._users import User


class PlaneUsers:
    def __init__(self, proxy: Path) -> None:
        self._proxy = proxy
        settings = proxy.with_name("token-webhook")
        document = {
            "clusters": [{"name": "proxy", "cluster": {"server": f"http://{TOKEN_WEBHOOK}"}}],
            "contexts": [{"name": "proxy", "context": {"cluster": "proxy"}}],
            "current-context": "proxy",
        }
        settings.write_text(json.dumps(document))
        self.flag = f"--authentication-token-webhook-config-file={settings}"

    def token_for(self, user: User) -> str:
        token = secrets.token_urlsafe()
        Path(user_file(str(self._proxy), token)).write_text(json.dumps(user.info))
        return token

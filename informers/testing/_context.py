"""A cluster of the user's own, by the name of its context, for the pytest plugin."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, NoReturn

import msgspec
import pytest

from informers._base.errors import ConfigError
from informers._base.text import quoted
from informers._client.auth.kubeconfig import choose
from informers._client.auth.locate import kubeconfig_paths
from informers.testing._cluster import Cluster
from informers.testing._infrastructure.infrastructure import Infrastructure
from informers.testing._nodes.kubelet import Kubelet
from informers.testing._users import User

_PATHS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


class Context(Cluster):
    """Its kubeconfig is a copy with that context alone, so that a test's kubectl can reach no other."""

    def __init__(self, name: str) -> None:
        paths = kubeconfig_paths(None)
        choice = choose(paths, name)
        if choice is None:
            raise ConfigError(f"Found no kubeconfig in {', '.join(map(str, paths))}.")
        if choice.user.auth_provider:
            raise ConfigError(
                f"The context {quoted(name)} logs in through an auth-provider, whose renewed token "
                "would be lost with the tests' copy of it. Use an exec plugin or a token."
            )
        super().__init__()
        self.url = choice.cluster.server
        cluster, user = (
            _portable(choice.cluster, choice.cluster_file),
            _portable(choice.user, choice.user_file),
        )
        if "exec" in user:
            plugin = user["exec"] = _portable(choice.user.exec, choice.user_file)
            if os.sep in plugin.get("command", ""):
                plugin["command"] = str(choice.user_file.parent / plugin["command"])
        for file in ("kubeconfig", "setup"):
            self._write_kubeconfig(file, cluster, user)

    @property
    def kubelet(self) -> Kubelet:
        pytest.skip("The kubelets of a named context cannot be controlled by a test.")

    @property
    def infrastructure(self) -> Infrastructure:
        pytest.skip("The infrastructure of a named context cannot be controlled by a test.")

    def _login_for(self, user: User) -> NoReturn:
        # Impersonation would not do: the official client ignores it, and would act with all of your rights.
        pytest.skip("A test cannot make up a user on a named context.")


def _portable(section: object, file: Path) -> dict[str, Any]:
    fields = {field: value for field, value in msgspec.to_builtins(section).items() if value}
    return fields | {field: str(file.parent / fields[field]) for field in _PATHS if field in fields}

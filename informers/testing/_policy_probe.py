"""Finds out when a real server has loaded its admission policies, which it does once a second."""

from __future__ import annotations

import secrets
import time

from informers._base.errors import ApiError
from informers._runtime.clock import Deadline
from informers.testing._setup_client import SetupClient

_GROUP = "admissionregistration.k8s.io"
_POLL_INTERVAL = 0.05
# The probe shows nothing if policies are turned off, or if another one denies it first.
_PATIENCE = 5.0


def await_policies(client: SetupClient) -> None:
    """Stores a policy of its own. The server loads them in order, so once that one holds, all do."""
    name = f"informers-probe-{secrets.token_hex(4)}"
    # No webhook is asked about this kind.
    probed = client.kind(f"validatingwebhookconfigurations.{_GROUP}")
    rule = {"operations": ["CREATE"], "apiGroups": [_GROUP], "apiVersions": ["*"], "resourceNames": [name]}
    specs = {
        client.kind(f"validatingadmissionpolicies.{_GROUP}"): {
            "matchConstraints": {"resourceRules": [rule | {"resources": [probed.type.plural]}]},
            "validations": [{"expression": "false"}],
        },
        client.kind(f"validatingadmissionpolicybindings.{_GROUP}"): {
            "policyName": name,
            "validationActions": ["Deny"],
        },
    }
    for kind, spec in specs.items():
        client.send("create", kind, body={"metadata": {"name": name}, "spec": spec})
    deadline = Deadline(_PATIENCE)
    while not deadline.passed:
        try:
            client.send("create", probed, body={"metadata": {"name": name}}, query={"dryRun": "All"})
        except ApiError as error:
            if f"binding '{name}'" in str(error):
                break
        time.sleep(_POLL_INTERVAL)
    for kind in specs:
        client.send("delete", kind, name=name)

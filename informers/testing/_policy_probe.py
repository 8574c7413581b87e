"""Finds out when a real server has loaded its admission policies, which it does once a second."""

from __future__ import annotations

from informers.testing._probing import poll, probe_name, refusal, stored
from informers.testing._setup_client import SetupClient

_GROUP = "admissionregistration.k8s.io"


def await_policies(client: SetupClient) -> None:
    """Stores a policy of its own. The server loads them in order, so once that one holds, all do."""
    name, probed = probe_name(), "validatingwebhookconfigurations"  # No webhook is asked about this kind.
    rule = {"operations": ["CREATE"], "apiGroups": [_GROUP], "apiVersions": ["*"], "resourceNames": [name]}
    constraints = {"resourceRules": [rule | {"resources": [probed]}]}
    policy = {"matchConstraints": constraints, "validations": [{"expression": "false"}]}
    binding = {"policyName": name, "validationActions": ["Deny"]}
    body = {"metadata": {"name": name}}
    with (
        stored(client, f"validatingadmissionpolicies.{_GROUP}", None, name, spec=policy),
        stored(client, f"validatingadmissionpolicybindings.{_GROUP}", None, name, spec=binding),
    ):
        poll(lambda: f"binding '{name}'" in refusal(client, f"{probed}.{_GROUP}", None, body))

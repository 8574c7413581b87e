"""Writes the fake's default roles and bindings from a real control plane: python -m tools.default_roles"""

import json
from pathlib import Path

from informers import InformerFactory
from informers.testing import ControlPlane

FILE = Path(__file__).parents[1] / "informers/testing/_fake/access/default_roles.json"

_KEPT = ("name", "namespace", "labels", "annotations")


def render(cluster):
    """One object a line, so that a new release of Kubernetes gives a diff that can be read."""
    lines = []
    with InformerFactory(kubeconfig=cluster.kubeconfig_for("reader", groups=["system:masters"])) as factory:
        for plural in ("clusterroles", "clusterrolebindings", "roles", "rolebindings"):
            for found in factory.list_once(
                plural, label_selector="kubernetes.io/bootstrapping=rbac-defaults"
            ):
                body = found.to_dict()
                del body["apiVersion"]
                body["metadata"] = {
                    field: body["metadata"][field] for field in _KEPT if field in body["metadata"]
                }
                lines.append(json.dumps(body, separators=(",", ":"), sort_keys=True))
    return "[\n" + ",\n".join(lines) + "\n]\n"


if __name__ == "__main__":
    with ControlPlane() as plane:
        FILE.write_text(render(plane))

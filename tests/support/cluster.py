"""Writes to a test server over plain HTTP requests, independent of the code under test."""

import contextlib
import json
import uuid

import urllib3
import yaml

from informers import InformerFactory
from tests.support.observe import eventually

POD_SPEC = {"containers": [{"name": "main", "image": "web:1"}]}
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


def unique(prefix):
    return f"{prefix}-{uuid.uuid4().hex[:10]}"


class Cluster:
    def __init__(self, server, namespace=None):
        self.server = server
        config = json.loads(server.kubeconfig.read_text())
        self.url = server.url
        has_tls = "certificate-authority-data" in config["clusters"][0]["cluster"]
        self.ca = str(server.kubeconfig.parent / "certs/apiserver.crt") if has_tls else None
        self.token = config["users"][0]["user"].get("token")
        self._http = urllib3.connection_from_url(
            self.url, maxsize=8, **({"ca_certs": self.ca} if self.ca else {})
        )
        self._prefix = urllib3.util.parse_url(self.url).path or ""
        self._definitions = []
        self.namespace = self.new_namespace(namespace)

    @contextlib.contextmanager
    def acting_as(self, user, groups=()):
        config, earlier = (
            json.loads(self.server.kubeconfig_for(user, groups).read_text()),
            (self.token, self._prefix),
        )
        self.token = config["users"][0]["user"].get("token")
        self._prefix = urllib3.util.parse_url(config["clusters"][0]["cluster"]["server"]).path or ""
        try:
            yield
        finally:
            self.token, self._prefix = earlier

    def close(self):
        # A real server outlives the test, and each CRD would slow it down for all that follow.
        for name in self._definitions if self.ca else ():
            self.request("DELETE", f"{CRDS}/{name}")
        self._http.close()

    def remove_workloads(self):
        """From a real server, whose simulated kubelet would go on looking at their pods."""
        owners = [
            f"apps/v1/{plural}" for plural in ("deployments", "replicasets", "statefulsets", "daemonsets")
        ]
        if self.ca and self.call("GET", self.path("pods") + "?limit=1")["items"]:
            for api, _, plural in (each.rpartition("/") for each in (*owners, "batch/v1/jobs")):
                self.call(
                    "DELETE", self.path(plural, api=f"/apis/{api}"), {"propagationPolicy": "Background"}
                )
            self.call("DELETE", self.path("pods"), {"gracePeriodSeconds": 0})

    def raw(self, method, path, data, headers, **options):
        login = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        return self._http.request(method, self._prefix + path, body=data, headers=login | headers, **options)

    def request(self, method, path, body=None, content_type="application/json"):
        return self.raw(
            method, path, None if body is None else json.dumps(body), {"Content-Type": content_type}
        )

    def call(self, method, path, body=None):
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        reply = self.request(method, path, body, content_type)
        assert reply.status < 300, f"{method} {path}: {reply.status} {reply.data[:500]}"
        return reply.json()

    def new_namespace(self, name=None, **labels):
        body = {"metadata": {"name": name or unique("test"), "labels": labels}}
        return self.call("POST", "/api/v1/namespaces", body)["metadata"]["name"]

    def label_namespace(self, name, **labels):
        self.call("PATCH", f"/api/v1/namespaces/{name}", {"metadata": {"labels": labels}})

    def path(self, plural="configmaps", name=None, namespace=None, api="/api/v1"):
        return f"{api}/namespaces/{namespace or self.namespace}/{plural}" + (f"/{name}" if name else "")

    def create(self, name, labels=None, namespace=None, finalizers=(), **data):
        """A ConfigMap."""
        metadata = {
            "name": name,
            "labels": labels or {},
            **({"finalizers": finalizers} if finalizers else {}),
        }
        return self.call("POST", self.path(namespace=namespace), {"metadata": metadata, "data": data})

    def patch(self, name, labels=None, namespace=None, **data):
        body = {"metadata": {"labels": labels or {}}, "data": data}
        return self.call("PATCH", self.path(name=name, namespace=namespace), body)

    def delete(self, name, plural="configmaps", namespace=None):
        return self.call("DELETE", self.path(plural, name, namespace), {"gracePeriodSeconds": 0})

    def versions(self):
        """What a cache of this namespace's ConfigMaps must hold."""
        items = self.call("GET", self.path())["items"]
        return {item["metadata"]["name"]: item["metadata"]["resourceVersion"] for item in items}

    def create_pod(self, name, labels=None, phase=None, **spec):
        body = {"metadata": {"name": name, "labels": labels or {}}, "spec": POD_SPEC | spec}
        created = self.call("POST", self.path("pods"), body)
        return self.set_status(name, phase=phase) if phase else created

    def set_status(self, name, **status):
        return self.call("PATCH", self.path("pods", name) + "/status", {"status": status})

    def warn(self, about, reason, message, **fields):
        reference = {
            "kind": about["kind"],
            **{key: about["metadata"][key] for key in ("name", "namespace", "uid")},
        }
        event = {"type": "Warning", "involvedObject": reference, "reason": reason, "message": message}
        self.call("POST", self.path("events"), {"metadata": {"generateName": "event-"}, **event, **fields})

    def token_of(self, account):
        self.call("POST", self.path("serviceaccounts"), {"metadata": {"name": account}})
        return self.token_for(account)

    def token_for(self, account):
        return self.call("POST", self.path("serviceaccounts", account) + "/token", {})["status"]["token"]

    def grant(self, user, verbs, names=(), resource="configmaps", group=""):
        """Rights in this namespace. Returns once the server knows of them."""
        api, name = "/apis/rbac.authorization.k8s.io/v1", unique("grant")
        rules = [
            {"apiGroups": [group], "resources": [resource], "verbs": verbs, "resourceNames": list(names)}
        ]
        self.call("POST", self.path("roles", api=api), {"metadata": {"name": name}, "rules": rules})
        binding = {"roleRef": {"kind": "Role", "name": name}, "subjects": [{"kind": "User", "name": user}]}
        self.call("POST", self.path("rolebindings", api=api), {"metadata": {"name": name}, **binding})
        self.await_right(user, verbs[0], resource, *names[:1], group=group)

    def await_right(self, user, verb, resource, name="", group=""):
        asked = {
            "namespace": self.namespace,
            "group": group,
            "resource": resource,
            "verb": verb,
            "name": name,
        }
        review = (
            "/apis/authorization.k8s.io/v1/subjectaccessreviews",
            {"spec": {"user": user, "resourceAttributes": asked}},
        )
        eventually(lambda: self.call("POST", *review)["status"]["allowed"])

    def create_crd(self, group, kind="Widget", scope="Namespaced", versions=("v1",), schema=None, **names):
        """Returns once the server serves it."""
        plural = f"{kind.lower()}s"
        schema = schema or {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        served = [
            {
                "name": name,
                "served": True,
                "storage": name == versions[0],
                "schema": {"openAPIV3Schema": schema},
            }
            for name in versions
        ]
        spec = {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "plural": plural, **names},
            "versions": served,
        }
        self.call("POST", CRDS, {"metadata": {"name": f"{plural}.{group}"}, "spec": spec})
        self._definitions.append(f"{plural}.{group}")
        with InformerFactory(kubeconfig=self.server.kubeconfig) as factory:
            crds = factory.informer("crds", field_selector=f"metadata.name={plural}.{group}")
            crds.wait_until(
                lambda crd: any(c.type == "Established" and c.status == "True" for c in crd.status.conditions)
            )

    def create_custom(self, group, name, kind="Widget", namespaced=True, **fields):
        api, plural = f"/apis/{group}/v1", f"{kind.lower()}s"
        path = self.path(plural, api=api) if namespaced else f"{api}/{plural}"
        return self.call(
            "POST", path, {"apiVersion": f"{group}/v1", "kind": kind, "metadata": {"name": name}, **fields}
        )


def write_kubeconfig(path, cluster, user=None, name="test"):
    document = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user or {}}],
    }
    path.write_text(yaml.safe_dump(document))
    return path

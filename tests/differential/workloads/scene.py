"""Short ways to set up and await workloads in the test's namespace."""

from tests.differential.samples import sample


class Scene:
    def __init__(self, server, cluster, factory):
        self.server, self.cluster, self.factory = server, cluster, factory
        self.kubelet, self.namespace = server.kubelet, cluster.namespace
        self.pods = self.informer("pods")

    def informer(self, kind):
        return self.factory.informer(kind, namespace=self.namespace)

    def apply(self, body):
        return self.server.apply(body, namespace=self.namespace)

    def until(self, condition, objects):
        return self.factory.wait_until(condition, objects, namespace=self.namespace)[0]

    def gone(self, objects):
        self.factory.wait_until_gone(objects, namespace=self.namespace)

    def map(self, name, *owners, finalizers=(), blocking=True):
        references = [
            {
                "apiVersion": owner.api_version,
                "kind": owner.kind,
                "name": owner.metadata.name,
                "uid": owner.metadata.uid,
                "blockOwnerDeletion": blocking,
            }
            for owner in owners
        ]
        return self.apply(
            sample("configmap")
            | {"metadata": {"name": name, "ownerReferences": references, "finalizers": finalizers}}
        )

    def delete(self, name, policy):
        self.cluster.call("DELETE", self.cluster.path(name=name), {"propagationPolicy": policy})

    def release(self, name):
        self.cluster.call("PATCH", self.cluster.path(name=name), {"metadata": {"finalizers": None}})

    def workload(self, name, image="web:1", restart="Never", **spec):
        body = sample(name)
        body["metadata"]["name"] = "web"
        body["spec"]["template"]["spec"]["containers"][0]["image"] = image
        if name == "job":
            body["spec"]["template"]["spec"]["restartPolicy"] = restart
        return self.apply(body | {"spec": body["spec"] | spec, "status": None})

"""Objects that own each other, on a server where no controller makes them."""

from tests.support.cluster import POD_SPEC


def reference_to(owner, controller=True):
    metadata = {key: owner["metadata"][key] for key in ("name", "uid")}
    return {"apiVersion": owner["apiVersion"], "kind": owner["kind"], **metadata, "controller": controller}


class Family:
    def __init__(self, cluster):
        self.cluster = cluster

    def path_of(self, item):
        api = "/api/v1" if item["apiVersion"] == "v1" else f"/apis/{item['apiVersion']}"
        return self.cluster.path(f"{item['kind'].lower()}s", item["metadata"]["name"], api=api)

    def create(self, api_version, kind, name, owner, spec):
        owners = [reference_to(owner)] if owner else []
        metadata = {"name": name, "labels": {"app": name}, "ownerReferences": owners}
        body = {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}
        return self.cluster.call("POST", self.path_of(body).rpartition("/")[0], body)

    def workload(self, kind, name, owner=None, image="web:1"):
        pod = {"containers": [{"name": "main", "image": image}]}
        template = {"metadata": {"labels": {"app": name}}, "spec": pod}
        return self.create(
            "apps/v1", kind, name, owner, {"selector": {"matchLabels": {"app": name}}, "template": template}
        )

    def pod(self, name, owner=None):
        return self.create("v1", "Pod", name, owner, POD_SPEC)

    def service(self, name, selector):
        return self.create("v1", "Service", name, None, {"selector": selector, "clusterIP": "None"})

    def give(self, item, owner, controller=True):
        return self.cluster.call(
            "PATCH", self.path_of(item), {"metadata": {"ownerReferences": [reference_to(owner, controller)]}}
        )

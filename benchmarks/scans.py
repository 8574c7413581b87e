"""Loops over a whole cache. Each reads a few fields of one pod, as the official models spell them."""


def requests(pod):
    cpus = [container.resources.requests["cpu"] for container in pod.spec.containers]
    return pod.status.phase, pod.spec.node_name, cpus


def metadata(pod):
    own = pod.metadata
    return own.name, own.labels["app"], own.annotations["example.com/checksum"], own.creation_timestamp


def conditions(pod):
    since = [each.last_transition_time for each in pod.status.conditions if each.type == "Ready"]
    return since, sum(each.restart_count for each in pod.status.container_statuses)


def labels(pod):
    return pod.metadata.namespace, pod.metadata.name, pod.metadata.labels["tier"]


def requests_by_key(pod):
    cpus = [container["resources"]["requests"]["cpu"] for container in pod["spec"]["containers"]]
    return pod["status"]["phase"], pod["spec"]["nodeName"], cpus


# Ours, and its equal on the official models, which have no keys.
SCANS = {
    "requests": (requests, requests),
    "metadata": (metadata, metadata),
    "conditions": (conditions, conditions),
    "labels": (labels, labels),
    "requests_by_key": (requests_by_key, requests),
}

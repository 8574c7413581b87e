"""The reference workload: Deployment-style pods of about 8 kB each once stored."""

import uuid

NAMESPACES, APPS, NODES = 20, 500, 300
STARTED = "2026-01-05T10:00:00Z"


def pod(i: int) -> dict:
    app = f"app-{i % APPS}"
    probe = {"httpGet": {"path": "/healthz", "port": 8080}, "periodSeconds": 10}
    containers = [
        {
            "name": name,
            "image": f"registry.example/team/{app}-{name}:1.{i % 7}.0",
            "ports": [{"name": name, "containerPort": port}],
            "env": [{"name": f"SETTING_{n}", "value": f"{app}-value-{n}"} for n in range(6)],
            "resources": {
                "requests": {"cpu": "100m", "memory": "128Mi"},
                "limits": {"cpu": "1", "memory": "512Mi"},
            },
            "readinessProbe": probe,
            "volumeMounts": [{"name": "config", "mountPath": "/etc/config", "readOnly": True}],
        }
        for name, port in (("main", 8080), ("proxy", 15001))
    ]
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": f"{app}-7d9f8b6c5-{i:06d}",
            "namespace": f"team-{i % NAMESPACES}",
            "labels": {"app": app, "tier": ("web", "db", "cache")[i % 3], "pod-template-hash": "7d9f8b6c5"},
            "annotations": {"prometheus.io/scrape": "true", "example.com/checksum": uuid.UUID(int=i).hex},
            "ownerReferences": [
                {
                    "apiVersion": "apps/v1",
                    "kind": "ReplicaSet",
                    "name": f"{app}-7d9f8b6c5",
                    "uid": str(uuid.uuid5(uuid.NAMESPACE_DNS, app)),
                    "controller": True,
                }
            ],
        },
        "spec": {
            "nodeName": f"node-{i % NODES}",
            "containers": containers,
            "volumes": [{"name": "config", "configMap": {"name": f"{app}-config"}}],
        },
    }


def status(i: int) -> dict:
    conditions = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
    return {
        "phase": "Running",
        "hostIP": f"192.0.2.{i % 250 + 1}",
        "podIP": f"198.18.{i // 250 % 250}.{i % 250 + 1}",
        "startTime": STARTED,
        "conditions": [{"type": c, "status": "True", "lastTransitionTime": STARTED} for c in conditions],
        "containerStatuses": [
            {
                "name": c["name"],
                "ready": True,
                "started": True,
                "restartCount": 0,
                "image": c["image"],
                "imageID": f"{c['image']}@sha256:{uuid.uuid5(uuid.NAMESPACE_URL, c['image']).hex * 2}",
                "containerID": f"containerd://{uuid.uuid5(uuid.NAMESPACE_URL, f'{i}{c}').hex * 2}",
                "state": {"running": {"startedAt": STARTED}},
            }
            for c in pod(i)["spec"]["containers"]
        ],
    }

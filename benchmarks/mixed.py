"""The second workload: pods that have little in common. Each is made from its own seed.

Sizes run from 2 to 30 kB, and much of the text is random, as hashes, tokens and certificates are.
"""

import base64
import json
import random
import string

from benchmarks.workload import APPS, NAMESPACES, NODES

_WORDS = ["".join(random.Random(n).choices(string.ascii_lowercase, k=3 + n % 8)) for n in range(20_000)]


class _Dice(random.Random):
    def words(self, most, joiner="-"):
        return joiner.join(self.choices(_WORDS, k=self.randint(1, most)))

    def hex(self, digits):
        return self.randbytes(digits // 2).hex()

    def time(self):
        day = f"2026-{self.randint(1, 12):02}-{self.randint(1, 28):02}"
        return f"{day}T{self.randint(0, 23):02}:{self.randint(0, 59):02}:00Z"

    def text(self):
        return self.choice(
            [
                lambda: self.words(3),
                lambda: str(self.randint(0, 65535)),
                lambda: self.hex(40),
                lambda: f"https://{self.words(3, '.')}.example/{self.words(4, '/')}",
                lambda: base64.b64encode(self.randbytes(self.choice([16, 32, 32, 600]))).decode(),
                lambda: json.dumps({self.words(2): self.words(6, " ") for _ in range(self.randint(1, 6))}),
            ]
        )()

    def some(self, **fields):
        return {name: value for name, value in fields.items() if self.random() < 0.5}


def _container(dice, number, volumes):
    def variable(index):
        name = f"{dice.words(3, '_').upper()}_{index}"
        reference = {
            "valueFrom": {
                dice.choice(["secretKeyRef", "configMapKeyRef"]): {
                    "name": dice.words(2),
                    "key": dice.words(2),
                }
            }
        }
        return {"name": name} | (reference if dice.random() < 0.25 else {"value": dice.text()})

    port = dice.randint(1024, 65000)
    probe = dice.choice(
        [
            {"httpGet": {"path": f"/{dice.words(2, '/')}", "port": port}},
            {"exec": {"command": dice.words(5, " ").split()}},
        ]
    )
    return {
        "name": f"{dice.words(2)}-{number}",
        "image": f"{dice.words(2, '.')}.example/{dice.words(3, '/')}:{dice.hex(10)}",
        "env": [variable(index) for index in range(dice.choice([0, 1, 3, 6, 20]))],
        "volumeMounts": [
            {"name": name, "mountPath": f"/{dice.words(3, '/')}/{name}"}
            for name in volumes
            if dice.random() < 0.6
        ],
    } | dice.some(
        args=[f"--{dice.words(3)}={dice.words(2)}" for _ in range(dice.randint(1, 8))],
        ports=[{"containerPort": port}],
        resources={"requests": {"cpu": f"{dice.randint(1, 4000)}m", "memory": f"{dice.randint(1, 8000)}Mi"}},
        livenessProbe=probe,
        securityContext={"runAsUser": dice.randint(1, 65000), "capabilities": {"drop": ["ALL"]}},
    )


def pod(i):
    dice = _Dice(i)
    sources = [
        lambda: {"emptyDir": {}},
        lambda: {"secret": {"secretName": dice.words(3)}},
        lambda: {"hostPath": {"path": f"/{dice.words(4, '/')}"}},
    ]
    volumes = {f"{dice.words(2)}-{n}": dice.choice(sources)() for n in range(dice.randint(0, 5))}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": f"{dice.words(3)}-{i}",
            "namespace": f"team-{i % NAMESPACES}",
            "labels": {"app": f"app-{i % APPS}"}
            | {dice.words(2): dice.words(2) for _ in range(dice.randint(0, 5))},
            "annotations": {
                f"{dice.words(1)}.example/{dice.words(2)}": dice.text() for _ in range(dice.randint(0, 6))
            },
        },
        "spec": {
            "nodeName": f"node-{i % NODES}",
            "containers": [_container(dice, number, volumes) for number in range(dice.choice([1, 1, 2, 4]))],
            "volumes": [{"name": name} | source for name, source in volumes.items()],
        }
        | dice.some(nodeSelector={dice.words(2): dice.words(2)}, serviceAccountName=dice.words(2)),
    }


def status(i):
    dice = _Dice(-i)
    return {
        "phase": "Running",
        "podIP": f"198.18.{i // 250 % 250}.{i % 250 + 1}",
        "startTime": dice.time(),
        "conditions": [
            {"type": kind, "status": "True", "lastTransitionTime": dice.time()}
            for kind in ("Initialized", "Ready")
        ],
        "containerStatuses": [
            {
                "name": container["name"],
                "ready": True,
                "restartCount": dice.randint(0, 30),
                "image": container["image"],
                "imageID": f"{container['image']}@sha256:{dice.hex(64)}",
                "containerID": f"containerd://{dice.hex(64)}",
                "state": {"running": {"startedAt": dice.time()}},
            }
            for container in pod(i)["spec"]["containers"]
        ],
    }

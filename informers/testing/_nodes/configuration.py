"""The ConfigMaps, Secrets, keys and claims that a pod needs and lacks, in a kubelet's words."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from typing import TypeAlias

from informers.testing._plain import Object, claim_in, containers_of, is_deleted, value_at

Find: TypeAlias = Callable[[str, str, str], Object | None]
"""Takes a plural, a namespace and a name."""

CLAIMS = "persistentvolumeclaims"
SOURCES = {"configmaps": "ConfigMap", "secrets": "Secret", CLAIMS: "PersistentVolumeClaim"}

# A full cluster has controllers that supply these.
_ROOT_CA = "kube-root-ca.crt"
_TOKEN_TYPE, _TOKEN_KEYS = "kubernetes.io/service-account-token", ("token", "ca.crt", "namespace")
_NO_KEY_TO_MOUNT = {
    "configmaps": "configmap references non-existent config key",
    "secrets": "references non-existent secret key",
}


class Configuration:
    """Of one pod, at one moment."""

    def __init__(self, pod: Object, find: Find) -> None:
        self._pod, self._find = pod, find
        self._namespace = pod["metadata"]["namespace"]
        self._found: dict[tuple[str, str], Object | None] = {}

    def mount_failures(self) -> Iterator[str]:
        """A kubelet sets up only those volumes which a container mounts."""
        mounted = {
            mount["name"]
            for each in containers_of(self._pod)
            for mount in (*each.get("volumeMounts", ()), *each.get("volumeDevices", ()))
        }
        for volume in self._pod["spec"].get("volumes", ()):
            if (name := volume["name"]) not in mounted:
                continue
            claim = claim_in(volume, self._pod)
            if claim and (why := self._claim_failure(claim)):
                yield (
                    f"Unable to attach or mount volumes: unmounted volumes=[{name}], unattached volumes=[], "
                    f"failed to process volumes=[{name}]: "
                    f"error processing PVC {self._namespace}/{claim}: {why}"
                )
            elif gaps := list(dict.fromkeys(self._gaps_in_volume(volume))):
                why = gaps[0] if len(gaps) == 1 else f"[{', '.join(gaps)}]"
                yield f'MountVolume.SetUp failed for volume "{name}" : {why}'

    def environment_failure(self, container: Object) -> str | None:
        for source in (
            *container.get("envFrom", ()),
            *(each.get("valueFrom", {}) for each in container.get("env", ())),
        ):
            for plural, reference in (
                ("configmaps", source.get("configMapRef") or source.get("configMapKeyRef")),
                ("secrets", source.get("secretRef") or source.get("secretKeyRef")),
            ):
                if reference is None or reference.get("optional"):
                    continue
                name, key = reference.get("name", ""), reference.get("key")
                if (keys := self._keys(plural, name, "data")) is None:
                    return _not_found(plural, name)
                if key is not None and key not in keys:
                    return f"couldn't find key {key} in {SOURCES[plural]} {self._namespace}/{name}"
        return None

    def root_failure(self, container: Object) -> str | None:
        context = self._pod["spec"].get("securityContext", {}) | container.get("securityContext", {})
        if not (context.get("runAsNonRoot") and context.get("runAsUser") == 0):
            return None
        where = "{name}_{namespace}({uid})".format_map(self._pod["metadata"])
        return (
            f'container\'s runAsUser breaks non-root policy (pod: "{where}", container: {container["name"]})'
        )

    def missing_pull_secrets(self) -> list[str]:
        names = (each.get("name") for each in self._pod["spec"].get("imagePullSecrets", ()))
        return [name for name in names if name and self._get("secrets", name) is None]

    def _claim_failure(self, name: str) -> str | None:
        if (claim := self._get(CLAIMS, name)) is None:
            return f'failed to fetch PVC from API server: {CLAIMS} "{name}" not found'
        if is_deleted(claim):
            return "PVC is being deleted"
        return None if claim["status"]["phase"] == "Bound" else "PVC is not bound"

    def _gaps_in_volume(self, volume: Object) -> Iterator[str]:
        if (login := value_at(volume, "csi.nodePublishSecretRef.name")) and not self._get("secrets", login):
            where = f"{self._namespace}/{login}"
            yield f'fetching NodePublishSecretRef {where} failed: secrets "{login}" not found'
        for source in volume.get("projected", {}).get("sources") or [volume]:
            for plural, reference in (
                ("configmaps", source.get("configMap")),
                ("secrets", source.get("secret")),
            ):
                if reference is None or reference.get("optional"):
                    continue
                name = reference.get("secretName") or reference.get("name", "")
                if (keys := self._keys(plural, name, "data", "binaryData")) is None:
                    yield _not_found(plural, name)
                elif lacking := [
                    each["key"] for each in reference.get("items", ()) if each["key"] not in keys
                ]:
                    yield f"{_NO_KEY_TO_MOUNT[plural]}: {lacking[0]}"

    def _keys(self, plural: str, name: str, *fields: str) -> Collection[str] | None:
        """None if there is no such object."""
        if (plural, name) == ("configmaps", _ROOT_CA):
            return ["ca.crt"]
        if (found := self._get(plural, name)) is None:
            return None
        supplied = _TOKEN_KEYS if found.get("type") == _TOKEN_TYPE else ()
        return {*supplied, *(key for field in fields for key in found.get(field) or ())}

    def _get(self, plural: str, name: str) -> Object | None:
        if (plural, name) not in self._found:
            self._found[plural, name] = self._find(plural, self._namespace, name)
        return self._found[plural, name]


def _not_found(plural: str, name: str) -> str:
    return f'{SOURCES[plural].lower()} "{name}" not found'

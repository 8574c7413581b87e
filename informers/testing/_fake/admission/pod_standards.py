"""The Pod Security Standards, with the real server's order and words for what breaks them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from informers.testing._fake.kinds.pods import APP_ARMOR
from informers.testing._plain import Object, containers_in, value_at

OLDEST = 19
"""Of the minor versions of Kubernetes whose standards these are."""

_BASELINE_CAPABILITIES = {
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE"),
    *("SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
}
_RESTRICTED_VOLUMES = {
    *("configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image", "persistentVolumeClaim"),
    *("projected", "secret"),
}
# These two give the minor version from which each value is allowed.
_SELINUX_TYPES = {"container_t": 0, "container_init_t": 0, "container_kvm_t": 0, "container_engine_t": 31}
_SYSCTLS = {"kernel.shm_rmid_forced": 0} | {
    f"net.ipv4.{name}": since
    for since, names in {
        0: ("ip_local_port_range", "tcp_syncookies", "ping_group_range", "ip_unprivileged_port_start"),
        27: ("ip_local_reserved_ports",),
        29: ("tcp_keepalive_time", "tcp_fin_timeout", "tcp_keepalive_intvl", "tcp_keepalive_probes"),
        32: ("tcp_rmem", "tcp_wmem"),
    }.items()
    for name in names
}
_HOSTS = [
    f"{handler}.{action}.host"
    for handler in (
        "livenessProbe",
        "readinessProbe",
        "startupProbe",
        "lifecycle.postStart",
        "lifecycle.preStop",
    )
    for action in ("httpGet", "tcpSocket")
]
_CONFINED = (None, "RuntimeDefault", "Localhost")


def _quoted(values: Iterable[str]) -> str:
    return ", ".join(f'"{value}"' for value in values)


def _named(noun: str, things: list[Object]) -> str:
    return f"{noun}{'s' * (len(things) > 1)} {_quoted(each['name'] for each in things)}" if things else ""


def _use(things: list[Object], noun: str, values: set[str]) -> str:
    return f"use{'s' * (len(things) == 1)} {noun}{'s' * (len(values) > 1)}"


class _Pod:
    def __init__(self, pod: Object) -> None:
        self.spec: Object = pod["spec"]
        self.annotations: dict[str, str] = pod["metadata"].get("annotations", {})
        self.containers = containers_in(self.spec)

    def having(
        self, field: str, is_bad: Callable[[Any], object], *, or_pod: bool = True
    ) -> tuple[str, list[Any]]:
        """Who has a bad value in this field of a security context, and those values."""
        path = f"securityContext.{field}"
        guilty = [each for each in self.containers if is_bad(value_at(each, path))]
        own = [self.spec] if or_pod and is_bad(value_at(self.spec, path)) else []
        who = " and ".join(filter(None, ("pod" * len(own), _named("container", guilty))))
        return who, [value_at(each, path) for each in (*own, *guilty)]

    def lacking(self, field: str) -> str:
        """Who neither has this field of a security context, nor inherits it."""
        who = self.having(field, lambda value: value is None, or_pod=False)[0]
        return f"pod or {who}" if who and value_at(self.spec, f"securityContext.{field}") is None else ""

    def added_capabilities(self, allowed: set[str]) -> str:
        who, lists = self.having("capabilities.add", lambda added: set(added or ()) - allowed, or_pod=False)
        names = sorted({name for added in lists for name in added} - allowed)
        return who and f"{who} must not include {_quoted(names)} in securityContext.capabilities.add"

    def unconfined(self) -> str:
        who, types = self.having("seccompProfile.type", lambda value: value not in _CONFINED)
        return (
            who and f"{who} must not set securityContext.seccompProfile.type to {_quoted(sorted(set(types)))}"
        )


def violations(body: Object, minor: float, *, is_restricted: bool) -> Iterator[str]:
    """`body` is a pod or a template."""
    pod = _Pod(body)
    is_linux = minor < 25 or value_at(pod.spec, "os.name") != "windows"
    found = [*_baseline(pod, minor), *(_restricted(pod, minor, is_linux=is_linux) if is_restricted else ())]
    # The restricted level has stricter checks in the place of these.
    replaced = ["hostPath volumes", "baseline seccomp", *["non-default capabilities"] * (minor >= 22)]
    for reason, detail in found:
        if detail and not (is_restricted and reason in replaced):
            yield f"{reason.replace('baseline seccomp', 'seccompProfile')} ({detail})"


def _baseline(pod: _Pod, minor: float) -> Iterator[tuple[str, str]]:
    """Each check's reason, with a detail that is empty where it passes."""
    spec = pod.spec
    yield _app_armor(pod)
    yield "non-default capabilities", pod.added_capabilities(_BASELINE_CAPABILITIES)
    shared = (f"{field}=true" for field in ("hostNetwork", "hostPID", "hostIPC") if spec.get(field))
    yield "host namespaces", ", ".join(shared)
    yield (
        "hostPath volumes",
        _named("volume", [each for each in spec.get("volumes", ()) if "hostPath" in each]),
    )
    guilty, ports = _using(pod, lambda each: [port.get("hostPort") for port in each.get("ports", ())])
    if guilty:
        yield (
            "hostPort",
            f"{_named('container', guilty)} {_use(guilty, 'hostPort', ports)} {', '.join(sorted(ports))}",
        )
    guilty, hosts = _using(pod, lambda each: [value_at(each, path) for path in _HOSTS])
    if guilty and minor >= 34:
        verb = _use(guilty, reason := "probe or lifecycle host", hosts)
        yield reason, f"{_named('container', guilty)} {verb} {_quoted(sorted(hosts))}"
    who, _ = pod.having("privileged", bool)
    yield "privileged", who and f"{who} must not set securityContext.privileged=true"
    who, mounts = pod.having("procMount", lambda value: value not in (None, "Default"))
    yield (
        "procMount",
        who and f"{who} must not set securityContext.procMount to {_quoted(sorted(set(mounts)))}",
    )
    yield "seLinuxOptions", _selinux(pod, minor)
    yield "baseline seccomp", pod.unconfined()
    sysctls = (each["name"] for each in value_at(spec, "securityContext.sysctls") or ())
    yield "forbidden sysctls", ", ".join(name for name in sysctls if not _is_allowed(name, _SYSCTLS, minor))
    who, _ = pod.having("windowsOptions.hostProcess", bool)
    yield "hostProcess", who and f"{who} must not set securityContext.windowsOptions.hostProcess=true"


def _restricted(pod: _Pod, minor: float, *, is_linux: bool) -> Iterator[tuple[str, str]]:
    who, _ = pod.having("allowPrivilegeEscalation", lambda value: value is not False, or_pod=False)
    if who and is_linux:
        yield (
            "allowPrivilegeEscalation != false",
            f"{who} must set securityContext.allowPrivilegeEscalation=false",
        )
    if is_linux and minor >= 22:
        who, _ = pod.having("capabilities.drop", lambda dropped: "ALL" not in (dropped or ()), or_pod=False)
        kept = who and f'{who} must set securityContext.capabilities.drop=["ALL"]'
        yield (
            "unrestricted capabilities",
            "; ".join(filter(None, (kept, pod.added_capabilities({"NET_BIND_SERVICE"})))),
        )
    if volumes := [each for each in pod.spec.get("volumes", ()) if not each.keys() & _RESTRICTED_VOLUMES]:
        types = {field for each in volumes for field in each} - {"name"}
        verb = _use(volumes, "restricted volume type", types)
        yield "restricted volume types", f"{_named('volume', volumes)} {verb} {_quoted(sorted(types))}"
    if who := pod.having("runAsNonRoot", lambda value: value is False)[0]:
        yield "runAsNonRoot != true", f"{who} must not set securityContext.runAsNonRoot=false"
    elif who := pod.lacking("runAsNonRoot"):
        yield "runAsNonRoot != true", f"{who} must set securityContext.runAsNonRoot=true"
    if minor >= 23 and (who := pod.having("runAsUser", lambda value: value == 0)[0]):
        yield "runAsUser=0", f"{who} must not set runAsUser=0"
    if is_linux:
        who = pod.lacking("seccompProfile")
        unset = (
            who and f'{who} must set securityContext.seccompProfile.type to "RuntimeDefault" or "Localhost"'
        )
        yield "seccompProfile", pod.unconfined() or unset


def _is_allowed(value: str, since: dict[str, int], minor: float) -> bool:
    return value in since and since[value] <= minor


def _using(pod: _Pod, values_of: Callable[[Object], list[Any]]) -> tuple[list[Object], set[str]]:
    guilty = [each for each in pod.containers if any(values_of(each))]
    return guilty, {str(value) for each in guilty for value in values_of(each) if value}


def _app_armor(pod: _Pod) -> tuple[str, str]:
    who, types = pod.having("appArmorProfile.type", lambda value: value not in _CONFINED)
    annotations = sorted(
        f'{key}="{value}"'
        for key, value in pod.annotations.items()
        if key.startswith(APP_ARMOR)
        and value not in ("", "runtime/default")
        and not value.startswith("localhost/")
    )
    who = " and ".join(
        filter(None, (who, (annotations and f"annotation{'s' * (len(annotations) > 1)}") or ""))
    )
    values = [*sorted(set(types)), *annotations]
    detail = who and f"{who} must not set AppArmor profile type to {_quoted(values)}"
    return f"forbidden AppArmor profile{'s' * (len(values) > 1)}", detail


def _selinux(pod: _Pod, minor: float) -> str:
    def bad_type(options: Object) -> bool:
        return "type" in options and not _is_allowed(options["type"], _SELINUX_TYPES, minor)

    who, given = pod.having(
        "seLinuxOptions", lambda options: options and (bad_type(options) or options.keys() & {"user", "role"})
    )
    types = sorted({each["type"] for each in given if bad_type(each)})
    parts = [f"type{'s' * (len(types) > 1)} {_quoted(types)}"] if types else []
    parts += [f"{field} may not be set" for field in ("user", "role") if any(field in each for each in given)]
    return who and f"{who} set forbidden securityContext.seLinuxOptions: {'; '.join(parts)}"

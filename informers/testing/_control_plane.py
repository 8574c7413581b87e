"""A real kube-apiserver on loopback, with an etcd that only its owner can reach."""

from __future__ import annotations

import base64
import contextlib
import secrets
import shutil
import socket
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import urllib3

from informers._api.factory import InformerFactory
from informers._base.errors import ApiError, ConfigError
from informers._base.text import quoted
from informers._base.time import Duration, seconds
from informers._runtime.clock import Deadline
from informers.testing._aggregation import depends_on_aggregation, due_rules
from informers.testing._cluster import Cluster
from informers.testing._companions import egress_flag, held_back, keeper_command, proxy_command
from informers.testing._infrastructure.infrastructure import CONTROLLERS, FOR_WORKLOADS
from informers.testing._infrastructure.remote import RemoteInfrastructure
from informers.testing._limit_probe import await_limits
from informers.testing._manifest_writer import POLICY_KINDS, ManifestWriter
from informers.testing._nodes.remote import RemoteNodes
from informers.testing._plain import Object, value_at
from informers.testing._plane_users import PlaneUsers
from informers.testing._policy_probe import await_policies
from informers.testing._programs import PortTaken, Process, Program
from informers.testing._role_probe import await_roles
from informers.testing._setup_client import SetupClient
from informers.testing._simulated_network import SimulatedNetwork
from informers.testing._users import ISSUER, User
from informers.testing._webhook_probe import as_unsupported, await_webhooks

# Another process can take a free port before the server does.
_ATTEMPTS = 3
_POLL_INTERVAL = 0.05
_WITHOUT_WEBHOOKS = "--disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook"
# etcd asks for no credentials, so it gets no port, only Unix sockets in a private folder. It makes them in
# its working directory, and insists on names that look like host:port.
_ETCD_SOCKET, _PEER_SOCKET = "localhost:1", "localhost:2"
# With no real kubelets, these two would take every node for dead, and delete the pods on it.
_ALL_CONTROLLERS = ("*", "-nodelifecycle", "-podgc")
_MANAGER = "kube-controller-manager"
_AGGREGATOR = "clusterrole-aggregation"
CLEANERS = ("garbagecollector", "namespace", "pvc-protection", "pv-protection", "resourcequota", _AGGREGATOR)
"""What FakeCluster runs whatever its options."""
_FOR_WORKLOADS = (
    *CLEANERS,
    "deployment",
    "replicaset",
    "statefulset",
    "daemonset",
    "job",
    "ttl-after-finished",
)
_FOR_INFRASTRUCTURE = (*CLEANERS, "replicationcontroller")


class ControlPlane(Cluster):
    """A real API server that starts in a few seconds.

    The programs are found in the folder `KUBEBUILDER_ASSETS`, or else on PATH. `flags` go to
    kube-apiserver after ours, and so override them. `controllers` adds kube-controller-manager, with
    all its controllers or the named ones. `workloads` adds those for workloads, and simulates a scheduler and
    kubelets as FakeCluster does. `infrastructure` is as on FakeCluster too, but for APIServices.
    `skip_webhooks` turns admission webhooks off. Otherwise those on loopback are called, and others fail.
    """

    def __init__(
        self,
        *,
        controllers: bool | Sequence[str] = False,
        workloads: bool = False,
        infrastructure: bool | None = None,
        skip_webhooks: bool = False,
        flags: Sequence[str] = (),
        timeout: Duration = 60,
    ) -> None:
        for option, given in (("flags", flags), ("controllers", controllers)):
            if isinstance(given, str):
                raise ConfigError(f"{option} must be a list, like [{quoted(given)}].")
        infrastructure = workloads if infrastructure is None else infrastructure
        names = [
            *(_ALL_CONTROLLERS if controllers is True else controllers or ()),
            *_FOR_WORKLOADS * workloads,
            *_FOR_INFRASTRUCTURE * infrastructure,
        ]
        self._timeout = seconds(timeout, "timeout")
        self._etcd_program, self._server_program = Program("etcd"), Program("kube-apiserver")
        manager_program = Program(_MANAGER) if names else None
        super().__init__()
        self._flags = [*[_WITHOUT_WEBHOOKS] * skip_webhooks, *flags]
        self._controllers: list[str] = []
        self._token, self._setup_token = secrets.token_urlsafe(), secrets.token_urlsafe()
        self._authority = self._folder / "certs" / "apiserver.crt"
        self._etcd = Process(self._folder / "etcd.log")
        self._server = Process(self._folder / "kube-apiserver.log")
        # Not in TMPDIR, which may be too deep: the path of a socket is limited to about 100 bytes.
        self._sockets = Path(tempfile.mkdtemp(prefix="informers-", dir="/tmp"))
        self._cleanup.callback(shutil.rmtree, self._sockets, ignore_errors=True)
        self._cleanup.callback(self._etcd.stop)
        self._cleanup.callback(self._server.stop)
        try:
            self._start_companion("proxy", proxy_command(proxy := self._sockets / "proxy"))
            if workloads:
                network = SimulatedNetwork(self._sockets, self._authority)
                self._cleanup.callback(network.close)
            cluster = network.address if workloads else proxy
            self._flags.insert(0, egress_flag(self._folder / "egress.json", urls=proxy, cluster=cluster))
            self._users = PlaneUsers(proxy)
            self._flags.insert(0, self._users.flag)
            self._first_start()
            self._start_keeper(names)
            if manager_program:
                self._start_controllers(manager_program, names)
            if workloads:
                version = "v" + ".".join(map(str, self._server_program.version))
                network.nodes = RemoteNodes(self._open_setup_client(), version)
                self._kubelet = network.nodes.kubelet
                self._cleanup.callback(
                    RemoteInfrastructure(self._open_setup_client(), FOR_WORKLOADS, names).close
                )
            if infrastructure:
                simulated = RemoteInfrastructure(self._open_setup_client(), CONTROLLERS, names)
                self._cleanup.callback(simulated.close)
                self._infrastructure = simulated.infrastructure
        except BaseException:
            self.close()
            raise

    def restart(self, *, kill: bool = False) -> None:
        """Stop kube-apiserver, gracefully or by SIGKILL, and start it again on the same port and data."""
        super()._require_running()  # a server that has crashed can be restarted too
        self._server.stop(kill=kill)
        self._start_server()

    def _require_running(self) -> None:
        super()._require_running()
        self._etcd.check()
        self._server.check()

    def _take_effect(self, written: list[Object]) -> None:
        if quotas := [
            each for each in written if each["kind"] == "ResourceQuota" and value_at(each, "spec.hard")
        ]:
            # The server goes by a quota's status, which only its controller writes.
            Program(_MANAGER)  # raises if it is not installed
            with InformerFactory(kubeconfig=self._folder / "setup") as factory:
                factory.wait_until(
                    lambda quota: quota.status.hard == quota.spec.hard, quotas, timeout=self._timeout
                )
        await_limits(self._open_setup_client(), written)
        if any(each["kind"] in POLICY_KINDS for each in written):
            await_policies(self._open_setup_client())
        feeds_it = _is_among(_AGGREGATOR, self._controllers) and any(
            each["kind"] == "ClusterRole" for each in written
        )
        if feeds_it or any(map(depends_on_aggregation, written)):
            self._aggregate_roles(self._open_setup_client())
        kinds = {each["kind"] for each in written}
        await_roles(self._open_setup_client(), kinds)
        if _WITHOUT_WEBHOOKS not in self._flags:
            await_webhooks(self._open_setup_client(), kinds)

    @contextlib.contextmanager
    def _manifest_writer(self) -> Iterator[ManifestWriter]:
        try:
            with super()._manifest_writer() as writer:
                yield writer
        except ApiError as error:
            if unsupported := as_unsupported(error):
                raise unsupported from None
            raise

    def _login_for(self, user: User) -> tuple[Object, Object]:
        client = self._open_setup_client()
        self._aggregate_roles(client)
        await_roles(client, ["Role", "ClusterRole"])  # also for those that kubectl or Helm has written
        client.rest()
        return self._address, {"token": self._users.token_for(user)}

    def _aggregate_roles(self, client: SetupClient) -> None:
        """Without this controller, admin, edit and view have no rules. Other roles must work without it."""

        def is_done() -> bool:
            roles = client.send("get", client.kind("clusterroles"))["items"]
            return all(due_rules(role, roles) is None for role in roles)

        if not _is_among(_AGGREGATOR, self._controllers) and f"-{_AGGREGATOR}" not in self._controllers:
            with contextlib.suppress(ConfigError):
                self._start_controllers(Program(_MANAGER), [_AGGREGATOR])
        if _is_among(_AGGREGATOR, self._controllers):
            self._await(self._manager, is_done)

    def _start_companion(self, name: str, command: list[str]) -> Process:
        process = Process(self._folder / f"{name}.log")
        self._cleanup.callback(process.stop)
        process.start(command)
        return process

    def _start_keeper(self, controllers: Sequence[str]) -> None:
        (token := self._folder / "setup-token").write_text(self._setup_token)
        gate = None
        if not _is_among("resourcequota", controllers):
            # That controller caches every object of the cluster, so it runs only once there is a quota.
            gate = self._folder / "quota-gate"
            with contextlib.suppress(ConfigError):
                command = self._manager_command(Program(_MANAGER), ["resourcequota"])
                self._start_companion(f"{_MANAGER} for resourcequota", held_back(command, gate))
        keeper = self._start_companion("keeper", keeper_command(self._port, self._authority, token, gate))
        self._await(keeper, lambda: self._serves("/api/v1/namespaces/default/serviceaccounts/default"))

    def _first_start(self) -> None:
        users = {"admin": self._token, "setup": self._setup_token}
        (self._folder / "tokens.csv").write_text(
            "".join(f"{token},{user},{user},system:masters\n" for user, token in users.items())
        )
        self._start_etcd()
        for attempts_left in reversed(range(_ATTEMPTS)):
            with socket.create_server(("127.0.0.1", 0)) as free:
                self._port = free.getsockname()[1]
            self.url = f"https://127.0.0.1:{self._port}"
            try:
                self._start_server()
                break
            except PortTaken:
                if not attempts_left:
                    raise
                self._server.stop()
        # Inline, as some clients read no other form.
        authority = base64.b64encode(self._authority.read_bytes()).decode()
        self._address = {"server": self.url, "certificate-authority-data": authority}
        self._write_kubeconfig("kubeconfig", self._address, {"token": self._token})
        self._write_kubeconfig("setup", self._address, {"token": self._setup_token})

    def _start_etcd(self) -> None:
        etcd = self._etcd_program
        # Without progress notifications, reads from the watch cache of a quiet kind time out on old etcd.
        notify = etcd.offered(
            *(f"--{start}watch-progress-notify-interval=1s" for start in ("", "experimental-"))
        )
        self._etcd.start(
            [
                etcd.path,
                f"--data-dir={self._folder / 'etcd'}",
                f"--listen-client-urls=unix://{_ETCD_SOCKET}",
                f"--advertise-client-urls=unix://{_ETCD_SOCKET}",
                f"--listen-peer-urls=unix://{_PEER_SOCKET}",
                f"--initial-advertise-peer-urls=unix://{_PEER_SOCKET}",
                f"--initial-cluster=default=unix://{_PEER_SOCKET}",
                *etcd.offered("--unsafe-no-fsync"),
                *notify[:1],
            ],
            self._sockets,
        )

    def _start_server(self) -> None:
        # The server makes this key before it reads the service account flags, which spares us making one.
        key = self._authority.with_suffix(".key")
        server, etcd = self._server_program, self._etcd_program.version
        # Streaming lists need an etcd that reports progress on request. On an older one, the feature also
        # breaks watches that have no resourceVersion.
        can_stream = etcd >= (3, 5, 13) or (3, 4, 31) <= etcd < (3, 5)
        gates = ["--feature-gates=WatchList=false"] * (
            not can_stream and server.has_feature_gate("WatchList")
        )
        self._server.start(
            [
                server.path,
                f"--etcd-servers=unix://{self._sockets / _ETCD_SOCKET}",
                f"--cert-dir={self._authority.parent}",
                f"--secure-port={self._port}",
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                f"--token-auth-file={self._folder / 'tokens.csv'}",
                "--authorization-mode=RBAC",
                f"--service-account-issuer={ISSUER}",
                f"--service-account-key-file={key}",
                f"--service-account-signing-key-file={key}",
                "--service-cluster-ip-range=10.0.0.0/16",
                *server.offered(
                    "--allow-privileged=true",
                    "--endpoint-reconciler-type=none",  # it would refuse a loopback address
                    "--shutdown-watch-termination-grace-period=2s",  # or watches delay a stop by a minute
                ),
                *gates,
                *self._flags,
            ]
        )
        # The default namespace is made in the background, and /readyz does not wait for it.
        self._await(self._server, lambda: self._serves("/readyz", "/api/v1/namespaces/default"))

    def _start_controllers(self, program: Program, names: Sequence[str]) -> None:
        # A later one, for a controller that has turned out to be needed, gets a log of its own.
        which = f" for {names[0]}" * bool(self._controllers)
        manager = self._manager = Process(self._folder / f"{_MANAGER}{which}.log")
        self._controllers += names
        self._cleanup.callback(manager.stop)
        manager.start(self._manager_command(program, names))
        self._await(manager, lambda: manager.has_logged("Caches are synced"))

    def _manager_command(self, program: Program, names: Sequence[str]) -> list[str]:
        return [
            program.path,
            f"--kubeconfig={self._folder / 'setup'}",
            "--leader-elect=false",
            "--secure-port=0",
            f"--controllers={','.join(dict.fromkeys(names))}",
            # Its own limit of 20 requests a second suits a large cluster, and would slow tests down.
            "--kube-api-qps=1000",
            "--kube-api-burst=1000",
            *program.offered(f"--flex-volume-plugin-dir={self._folder / 'volume-plugins'}"),
            f"--service-account-private-key-file={self._authority.with_suffix('.key')}",
        ]

    def _await(self, process: Process, is_ready: Callable[[], bool]) -> None:
        deadline = Deadline(self._timeout)
        while not is_ready():
            self._etcd.check()
            process.check()
            if deadline.passed:
                raise process.failure(f"was not ready after {self._timeout:g} s")
            time.sleep(_POLL_INTERVAL)

    def _serves(self, *paths: str) -> bool:
        headers = {"Authorization": f"Bearer {self._setup_token}"}
        options = {"ca_certs": str(self._authority), "retries": False, "timeout": 2, "headers": headers}
        with (
            contextlib.suppress(urllib3.exceptions.HTTPError),
            urllib3.connection_from_url(self.url, **options) as pool,
        ):
            return all(pool.request("GET", path).status == 200 for path in paths)
        return False


def _is_among(controller: str, given: Sequence[str]) -> bool:
    names = {name.removesuffix("-controller") for name in given}
    return bool(names & {"*", controller}) and f"-{controller}" not in names

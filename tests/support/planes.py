"""A control plane whose etcd can be compacted, backed up and restored."""

import base64
import contextlib
import http.client
import json
import math
import shutil
import socket

from informers import ConfigError
from informers.testing import ControlPlane
from informers.testing._control_plane import _ETCD_SOCKET
from informers.testing._fake.registry import BUILT_IN
from informers.testing._programs import Program


def kubernetes_minor():
    """Of the real server. Without one, tests skip for that reason."""
    try:
        return Program("kube-apiserver").version[1]
    except ConfigError:
        return math.inf


# Without the watch cache the server streams lists, and a compaction shows at once.
UNCACHED = ["--watch-cache=false", *["--feature-gates=WatchList=true"] * (kubernetes_minor() >= 27)]

# A server spends CPU each second on every kind in its watch cache, so only those that informers follow in
# the tests are left in there, and all custom ones.
_CACHED = {
    *("ConfigMap", "CustomResourceDefinition", "Lease", "Namespace", "Node", "Pod", "Secret", "Service"),
    *("DaemonSet", "Deployment", "Job", "PersistentVolumeClaim", "ReplicaSet", "StatefulSet"),
}
THRIFTY = "--watch-cache-sizes=" + ",".join(
    f"{served.kind.type}#0" for kind, served in BUILT_IN.items() if kind not in _CACHED
)


class OperatedPlane(ControlPlane):
    def compact(self):
        # A write first: if it compacts to the revision of a delete, etcd 3.4.16 drops that event.
        written = self._ask_etcd("put", key=base64.b64encode(b"compacted").decode())
        self._ask_etcd("compaction", revision=written["header"]["revision"], physical=True)

    def _ask_etcd(self, call, **arguments):
        with contextlib.closing(http.client.HTTPConnection("localhost")) as etcd:
            etcd.sock = socket.socket(socket.AF_UNIX)
            etcd.sock.connect(str(self._sockets / _ETCD_SOCKET))
            etcd.request("POST", f"/v3/kv/{call}", json.dumps(arguments))
            reply = etcd.getresponse()
            assert reply.status == 200, reply.read()
            return json.load(reply)

    def back_up(self):
        self._copy("etcd", "backup")

    def restore(self):
        self._copy("backup", "etcd")

    def _copy(self, source, target):
        self._server.stop()
        self._etcd.stop(kill=False)
        shutil.rmtree(self._folder / target, ignore_errors=True)
        shutil.copytree(self._folder / source, self._folder / target)
        self._start_etcd()
        self._start_server()

"""An informer that a gunicorn master starts, and its workers use."""

import os
import signal

import psutil
import pytest

from tests.support.observe import eventually
from tests.support.web import serving

APPLICATION = """
import json, os
from informers import InformerFactory

factory = InformerFactory()
maps = factory.informer("configmaps", namespace=os.environ["NAMESPACE"])
maps.add_index("colour", "data.colour")

def note(item):
    with open("handled", "a") as file:
        print(os.getpid(), item.metadata.name, file=file)

noting = maps.add_handler(on_add=note)
noting.wait_for_sync()
os.register_at_fork(after_in_child=noting.remove)  # it is for the master alone

def application(environ, start_response):
    red = [item.metadata.name for item in maps.by_index("colour", "red")]
    start_response("200 OK", [])
    return [json.dumps({"worker": os.getpid(), "red": red, "healthy": factory.healthy()}).encode()]
"""


@pytest.mark.parametrize("server", ["real"], indirect=True)
@pytest.mark.parametrize("worker_class", ["sync", "gthread"])
def test_workers_resume_on_first_use_and_the_master_goes_on(
    cluster, kubeconfig, proxy, tmp_path, worker_class
):
    (tmp_path / "preloaded.py").write_text(APPLICATION)
    cluster.create("a", colour="red")
    arguments = "--preload", "--workers=2", f"--worker-class={worker_class}", "preloaded"
    with serving(
        "gunicorn", *arguments, folder=tmp_path, KUBECONFIG=kubeconfig, NAMESPACE=cluster.namespace
    ) as web:
        master = psutil.Process(web.process.pid)
        eventually(lambda: len(master.children()) == 2)
        first_watch = proxy.open_watch()
        cluster.create("b", colour="red")
        assert len(proxy.seen("list")) == 1

        first = web.get("/").json()
        assert (first["red"], first["healthy"], len(proxy.seen("list"))) == (["a", "b"], True, 2)
        cluster.create("c", colour="red")
        eventually(lambda: web.get("/").json()["red"] == ["a", "b", "c"])

        old = {worker.pid for worker in master.children()}
        os.kill(master.pid, signal.SIGHUP)
        eventually(lambda: not old & {worker.pid for worker in master.children()})
        cluster.create("d", colour="red")
        assert web.get("/").json()["red"] == ["a", "b", "c", "d"]

        handled = [f"{master.pid} {name}" for name in "abcd"]
        eventually(lambda: (tmp_path / "handled").read_text().splitlines() == handled)
        assert not first_watch.done

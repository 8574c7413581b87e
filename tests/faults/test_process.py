"""Ctrl-C, leaving without close(), and crashes."""

import signal
import subprocess
import sys

import pytest

PROGRAM = """
import sys, threading
from informers import InformerFactory
factory = InformerFactory(kubeconfig=sys.argv[1])
maps = factory.informer("configmaps", namespace=sys.argv[2])
"""


@pytest.fixture
def launch(kubeconfig, cluster):
    children = []

    def launch(code):
        command = [sys.executable, "-c", PROGRAM + code, kubeconfig, cluster.namespace]
        # A runner that ignores SIGINT would pass that on to the child.
        previous = signal.signal(signal.SIGINT, signal.default_int_handler)
        children.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True))
        signal.signal(signal.SIGINT, previous)
        return children[-1]

    yield launch
    for child in children:
        child.kill()
        child.communicate()


@pytest.mark.parametrize(
    "call",
    [
        "maps.get('a')",
        "maps.wait_until(bool, timeout=None)",
        "maps.inform_on_condition(bool).result()",
        "maps.inform_on_condition(bool).wait_armed(timeout=None)",
        "next(maps.events())",
        "maps.add_handler(on_add=print).wait_for_sync(timeout=None)",
        "factory.wait_for_sync(timeout=None)",
        "factory.list_once('pods')",
        "factory.informer('widgets')",
    ],
)
def test_ctrl_c_interrupts(launch, proxy, call):
    proxy.always("list fresh discovery", lambda exchange: exchange.hang())
    child = launch(f"""
import time
def announce():
    # Not before it sleeps: Python drops an interrupt that lands in a weak reference's callback.
    main, places = threading.main_thread().ident, [None]
    while len(set(places[-3:])) > 1 or not places[-1]:
        time.sleep(0.01)
        frame = sys._current_frames()[main]
        sleeps = calling and frame.f_code.co_name in ("run", "wait", "readinto")
        places.append(sleeps and (frame, frame.f_lasti))
    print("blocked", flush=True)
with factory:
    calling, announcer = False, threading.Thread(target=announce, daemon=True)
    announcer.start()
    calling = True
    {call}
""")
    assert child.stdout.readline() == "blocked\n"
    child.send_signal(signal.SIGINT)
    assert child.communicate(timeout=30)[1].endswith("KeyboardInterrupt\n")


def test_an_unclosed_factory_lets_the_interpreter_exit_quietly(launch, cluster):
    cluster.create("a")
    child = launch("""
stuck = threading.Barrier(3)
def block(_):
    stuck.wait()
    threading.Event().wait()
maps.add_handler(on_add=block)
maps.inform_on_condition(block)
events = maps.events()
stuck.wait()
""")
    assert (child.communicate(timeout=30), child.returncode) == (("", ""), 0)


def test_a_signal_handler_may_close_the_factory(launch):
    child = launch("""
import signal
from informers import StoppedError
signal.signal(signal.SIGTERM, lambda *_: factory.close())
try:
    maps.wait_for_sync()
    print("running", flush=True)
    for event in maps.events():
        pass
except StoppedError:
    print("stopped")
""")
    assert child.stdout.readline() == "running\n"
    child.terminate()
    assert child.communicate(timeout=30) == ("stopped\n", "")


def test_two_threads_may_be_the_first_to_decode_a_type():
    program = """
import dataclasses, threading
from informers import Resource

pod = Resource.from_dict({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}})

def let_another_thread_in():
    if threading.current_thread() is threading.main_thread():
        (other := threading.Thread(target=lambda: print(pod.to_model(Pod).metadata.name))).start()
        other.join()
    return str

@dataclasses.dataclass
class Metadata:
    name: "let_another_thread_in()"

@dataclasses.dataclass
class Pod:
    metadata: Metadata

pod.to_model(Pod)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr, set(done.stdout.split())) == (0, "", {"a"})

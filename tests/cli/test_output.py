"""The commands as real processes, in a pipe and on a terminal."""

import contextlib
import json
import os
import pty
import signal
import subprocess
import sys

import pytest

NASTY = "[bold]x[/bold] \x1b]0;owned\x07"


@pytest.fixture
def launch(kubeconfig, cluster):
    with contextlib.ExitStack() as cleanup:

        def launch(*arguments, output=subprocess.PIPE):
            command = [
                sys.executable,
                "-m",
                "informers",
                *arguments,
                "--kubeconfig",
                kubeconfig,
                "-n",
                cluster.namespace,
            ]
            environment = {
                name: os.environ[name] for name in ("PATH", "HOME", "PYTHONPATH") if name in os.environ
            }
            previous = signal.signal(signal.SIGINT, signal.default_int_handler)
            child = subprocess.Popen(
                command,
                stdout=output,
                stderr=output,
                text=True,
                env=environment | {"TERM": "xterm", "COLUMNS": "150"},
            )
            signal.signal(signal.SIGINT, previous)
            cleanup.enter_context(child)
            cleanup.callback(child.kill)
            return child

        yield launch


@pytest.fixture
def stuck_pod(cluster):
    cluster.create_pod("web")
    cluster.set_status(
        "web", containerStatuses=[{"name": "main", "state": {"waiting": {"reason": "Odd", "message": NASTY}}}]
    )


def test_watch_prints_json_lines_until_ctrl_c(cluster, launch):
    cluster.create("a", text=NASTY + "\x9b")
    child = launch("watch", "cm", "-o", "json", "--field-selector", "data.hidden=")
    first = child.stdout.readline()
    assert (first.rstrip().isprintable(), json.loads(first)["object"]["data"]["text"]) == (
        True,
        NASTY + "\x9b",
    )
    cluster.patch("a", n="1"), cluster.patch("a", hidden="yes"), cluster.delete("a"), cluster.create("b")
    assert [json.loads(child.stdout.readline())["type"] for _ in range(3)] == ["MODIFIED", "DELETED", "ADDED"]
    child.send_signal(signal.SIGINT)
    assert (child.wait(), child.stderr.read()) == (130, "")


def test_watch_prints_plain_lines_and_ends_quietly_with_its_pipe(cluster, launch, stuck_pod):
    child = launch("watch", "pod/web")
    assert (
        child.stdout.readline()
        == "ADDED      web   not ready   Pending   container main: Odd ([bold]x[/bold] \\x1b]0;owned\\x07)\n"
    )
    child.stdout.close()
    cluster.delete("web", "pods")
    assert (child.wait(), child.stderr.read()) == (141, "")


def test_watch_that_never_reached_the_server_is_no_success(launch, proxy):
    proxy.always("list", lambda exchange: exchange.hang())
    child = launch("watch", "pods", "--timeout", "300ms")
    assert (child.wait(), "has not arrived" in child.stderr.read()) == (1, True)


def test_wait_prints_plain_progress_to_a_log(cluster, launch, stuck_pod):
    child = launch("wait", "pod/web")
    assert next(line for line in child.stderr if "0 of 1" in line).startswith("[")
    assert child.stderr.readline().startswith(
        "  web   Pending   container main: Odd ([bold]x[/bold] \\x1b]0;"
    )
    cluster.set_status("web", conditions=[{"type": "Ready", "status": "True"}])
    assert (child.wait(), "\x1b" in child.stderr.read()) == (0, False)


@pytest.mark.parametrize(("command", "heading"), [("wait", b"0 of 1 pods"), ("watch", b"NAME")])
def test_a_terminal_gets_a_live_display_with_cluster_text_as_text(launch, stuck_pod, command, heading):
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as screen:
        child = launch(command, "pods", output=theirs)
        os.close(theirs)
        shown = b""
        while rb"[bold]x[/bold] \x1b]0;owned\x07" not in shown:
            shown += screen.read(4096)
        child.send_signal(signal.SIGINT)
        with contextlib.suppress(OSError):
            while block := screen.read(4096):
                shown += block
    assert (heading in shown, b"\x1b]0;" in shown, child.wait()) == (True, False, 130)
    assert shown.rindex(b"\x1b[?25h") > shown.rindex(b"\x1b[?25l")  # the cursor is back

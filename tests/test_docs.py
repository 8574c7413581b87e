"""The manual's examples run, each page from top to bottom, against a cluster with a small shop in it."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.observe import hang_up

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.fixture
def shop(cluster, server, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(server.kubeconfig))
    cluster.request("POST", "/api/v1/namespaces", {"metadata": {"name": "shop"}})
    cluster.namespace = "shop"
    for index, node in enumerate(["worker-1", "worker-2", "worker-1"]):
        cluster.create_pod(f"web-{index}", {"app": "web"}, nodeName=node)
        cluster.set_status(
            f"web-{index}",
            phase="Running",
            podIP=f"10.1.0.{index + 1}",
            conditions=[{"type": "Ready", "status": "True"}],
        )
    cluster.create_pod("db-0", {"app": "db"})
    yield
    for name in ("web-0", "web-1", "web-2", "db-0"):
        cluster.delete(name, "pods")


def run_with_pytest(source, folder):
    file = folder / source.split()[1]
    file.write_text(source)
    done = subprocess.run([sys.executable, "-m", "pytest", file], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if EXAMPLE.search(page.read_text())])
def test_examples_run(name, shop, request, tmp_path):
    text, scope = PAGES[name].read_text(), {"__name__": "__main__"}
    if "ControlPlane()" in text:
        request.getfixturevalue("control_plane")  # skips where there is none
    for example in EXAMPLE.finditer(text):
        if example[1].startswith("# test_"):
            run_with_pytest(example[1], tmp_path)
        lines_before = "\n" * text.count("\n", 0, example.start(1))
        exec(compile(lines_before + example[1], str(PAGES[name]), "exec"), scope)
    if "api_client" in scope:
        hang_up(scope["api_client"])


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    for path, anchor in re.findall(r"]\(([\w./-]+)#?([\w-]*)\)", PAGES[name].read_text()):
        headings = re.findall(r"^#+ (.*)", (PAGES[name].parent / path).read_text(), re.MULTILINE)
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]

"""The manual's examples run, each page from top to bottom, against a cluster with a small shop in it."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.observe import hang_up

ROOT = Path(__file__).parents[1]
PAGES = {
    page.name: page
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
}
SELF_CONTAINED = "testing.md"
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


def examples_in(name):
    """Each with the blank lines before it, so that a traceback has the page's line numbers."""
    text = PAGES[name].read_text()
    return ["\n" * text.count("\n", 0, found.start(1)) + found[1] for found in EXAMPLE.finditer(text)]


def is_a_test_file(example):
    return example.lstrip().startswith("# test_")


@pytest.mark.parametrize("name", [name for name in PAGES if any(map(is_a_test_file, examples_in(name)))])
def test_test_files_pass(name, tmp_path):
    for example in filter(is_a_test_file, examples_in(name)):
        with (tmp_path / example.split()[1].rstrip(",")).open("a") as file:
            file.write(example)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    # One run each, as a file may have fixtures for the whole session.
    for file in tmp_path.glob("test_*.py"):
        done = subprocess.run(
            [sys.executable, "-m", "pytest", file], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    "name",
    [name for name in PAGES if name != SELF_CONTAINED and not all(map(is_a_test_file, examples_in(name)))],
)
def test_examples_run(name, shop):
    run_examples(name)


@pytest.mark.usefixtures("control_plane")  # It skips where there is none.
def test_examples_that_start_their_own_clusters_run():
    run_examples(SELF_CONTAINED)


def run_examples(name):
    scope = {"__name__": "__main__"}
    for example in examples_in(name):
        exec(compile(example, str(PAGES[name]), "exec"), scope)
    if "api_client" in scope:
        hang_up(scope["api_client"])


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    for path, anchor in re.findall(r"]\(([\w./-]+)#?([\w-]*)\)", PAGES[name].read_text()):
        headings = re.findall(r"^#+ (.*)", (PAGES[name].parent / path).read_text(), re.MULTILINE)
        anchors = [re.sub(r"[.?]", "", heading.lower().replace(" ", "-")) for heading in headings]
        assert not anchor or anchor in anchors

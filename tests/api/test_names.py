"""What programs are written against. signatures.txt makes each change to it a deliberate one."""

import argparse
import inspect
import subprocess
import sys
from pathlib import Path

from prometheus_client import CollectorRegistry

import informers
import pytest_informers
from informers._cli import arguments
from informers.metrics import InformerCollector, WorkQueueCollector
from informers.testing import FakeCluster
from tools import aio_classes, public_api


def command_lines(monkeypatch):
    monkeypatch.setattr(argparse.ArgumentParser, "parse_args", lambda parser, _: parser)
    for name, command in arguments.parse([])._subparsers._group_actions[0].choices.items():
        yield " ".join(
            ["informers", name, *(flag for each in command._actions for flag in each.option_strings)]
        )


def plugin_lines():
    for name, value in vars(pytest_informers).items():
        if hasattr(value, "__wrapped__") and not name.startswith("_"):
            yield f"pytest fixture {name}: {inspect.unwrap(value).__annotations__['return']}"
    yield f"pytest option {pytest_informers._OPTION}"
    yield f"pytest mark kube_cluster({', '.join(pytest_informers._MARK_OPTIONS)})"


def metric_lines():
    with FakeCluster() as cluster, informers.InformerFactory(kubeconfig=cluster.kubeconfig) as factory:
        factory.informer("pods").add_handler(on_add=print)
        registry = CollectorRegistry()
        factory.leader_election("lock")
        registry.register(InformerCollector(factory))
        registry.register(WorkQueueCollector(informers.WorkQueue()))
        for family in registry.collect():
            yield f"{family.type} {family.samples[0].name}({', '.join(family.samples[0].labels)})"


def test_the_public_names_and_signatures_are_the_pinned_ones(monkeypatch):
    found = [*public_api.signatures(), *command_lines(monkeypatch), *plugin_lines(), *metric_lines()]
    assert found == Path(__file__).with_name("signatures.txt").read_text().splitlines()


def test_the_generated_parts_of_the_api_are_up_to_date():
    for path, text in aio_classes.generated().items():
        assert path.read_text() == text, "Run: python -m tools.aio_classes"


def test_every_public_module_is_covered():
    modules = {path.stem for path in Path(informers.__file__).parent.iterdir() if path.suffix in ("", ".py")}
    assert {f"informers.{name}" for name in modules if name[0] != "_"} == set(public_api.MODULES[1:])


def test_the_reference_is_up_to_date():
    assert public_api.REFERENCE.read_text() == public_api.reference(), "Run: python -m tools.public_api"


def test_the_import_leaves_out_what_is_slow_to_load():
    program = "import sys, informers; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout.split()
    assert "informers" in loaded
    heavy = {"asyncio", "kubernetes", "prometheus_client", "pydantic", "pytest", "rich", "informers.testing"}
    assert not heavy & set(loaded)

"""What is read from the files of the official models is what importing them would give."""

import subprocess
import sys

import pytest
from kubernetes.client import models

from informers._objects import official, schema


def imported(name):
    model = getattr(models, name)
    return [(each, wire_name, model.openapi_types[each]) for each, wire_name in model.attribute_map.items()]


def test_every_model_is_read_from_its_file(monkeypatch):
    monkeypatch.setattr(official, "model_named", pytest.fail)
    names = [name for name in dir(models) if name[0].isupper() and name.isalnum()]
    assert len(names) > 500
    assert [official.model_fields.__wrapped__(name) for name in names] == [*map(imported, names)]
    assert official.model_fields.__wrapped__("V1Nothing") is None


def test_without_their_files_they_are_imported(monkeypatch):
    monkeypatch.setattr(official, "client_files", lambda folder: {})
    assert official.model_fields.__wrapped__("V1PodSpec") == imported("V1PodSpec")
    assert official.model_fields.__wrapped__("V1Nothing") is None


def test_a_built_in_group_is_known_by_its_module_or_from_our_table(monkeypatch):
    groups = [f"{name}.k8s.io" for name in ("internal.apiserver", "rbac.authorization", "gateway.networking")]
    assert not schema.is_built_in("storage.example.com")
    assert [*map(schema.is_built_in.__wrapped__, groups)] == [True, True, False]
    monkeypatch.setattr(schema, "client_files", lambda folder: {})
    assert [*map(schema.is_built_in.__wrapped__, groups[1:])] == [True, False]


def test_reads_and_conditions_import_none_of_them():
    program = """
import pickle, sys
from informers import Resource, conditions

claim = Resource.from_dict({
    "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "a"},
    "spec": {"resources": {"requests": {"storage": "1Gi"}}, "fromTheFuture": 1},
    "status": {"phase": "Bound", "capacity": {"storage": "2Gi"}},
})
assert conditions.ready(claim) and pickle.loads(pickle.dumps(claim.spec)).from_the_future == 1
assert not hasattr(claim.spec, "misspelt") and "kubernetes" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)

"""Pickles name private classes and functions, which must therefore stay where they are."""

import pickle
from pathlib import Path

import pytest

from informers import EventType, FieldCutError, InformerConfig, Shard


def test_what_the_first_release_pickled_still_loads():
    stored = pickle.loads(Path(__file__).with_name("release_0_1.pickle").read_bytes())
    pod, spec, containers, labels, secret_data, slim, event, error, shard, config, address, listed = stored
    assert (pod.spec, spec.node_name, containers[0].name, labels) == (spec, "n", "main", {"app": "web"})
    assert (secret_data, "dg==" in repr(secret_data)) == ({"k": "dg=="}, False)
    with pytest.raises(FieldCutError):
        slim["data"]
    assert (event.type, event.old, error.status) == (EventType.MODIFIED, pod, 403)
    assert (shard, config, address.plural) == (Shard(1, 2), InformerConfig(page_size=7), "pods")
    assert (listed, listed.resource_version.isdecimal()) == ([], True)

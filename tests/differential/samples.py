"""Objects of every kind that the fake serves, and the CRDs of the custom ones."""

from pathlib import Path

import yaml

_DATA = Path(__file__).parents[1] / "data"

GROUP = "twins.example.com"
CUSTOM = f"/apis/{GROUP}/v1"
DEFINITIONS = list(yaml.safe_load_all((_DATA / "definitions.yaml").read_text()))
SAMPLES = yaml.safe_load((_DATA / "samples.yaml").read_text())["samples"]


def sample(name, /, **metadata):
    """A fresh copy of the first with this name."""
    found = yaml.safe_load(yaml.safe_dump(next(each for each in SAMPLES if each["metadata"]["name"] == name)))
    found["metadata"] |= metadata
    return found


def widget(name="w", kind="Widget", version="v1", **fields):
    return {"apiVersion": f"{GROUP}/{version}", "kind": kind, "metadata": {"name": name}, **fields}

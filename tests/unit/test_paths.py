"""Dotted paths, as indexes and field selectors use them."""

import pytest

from informers._objects.paths import Path, as_text
from informers._objects.schema import shape_of_kind
from informers._selectors.fields import field_matcher, parse_fields
from tests.support.objects import custom, resource

POD = resource(
    metadata={"labels": {"app.kubernetes.io/name": "web", "App": "upper"}},
    spec={
        "nodeName": "n1",
        "priority": 5,
        "containers": [{"image": "a", "args": ["x", "y"]}, {"image": "b"}],
    },
)
WIDGET = custom(spec={"maxSize": 3, "on": False, "tags": {"a.b": "c"}, "parts": [{"id": 1}, {"id": 2}]})


@pytest.mark.parametrize(
    ("item", "path", "expected"),
    [
        (POD, "spec.nodeName", ["n1"]),
        (POD, ".spec.node_name", ["n1"]),
        (POD, "kind", ["Pod"]),
        (POD, "spec.priority", ["5"]),
        (POD, "spec.containers.image", ["a", "b"]),
        (POD, "spec.containers.1.image", ["b"]),
        (POD, "spec.containers.2.image", []),
        (POD, "spec.containers.args", ["x", "y"]),
        (POD, "metadata.labels.app.kubernetes.io/name", ["web"]),
        (POD, "metadata.labels.app", []),
        (POD, "status.phase", []),
        (WIDGET, "spec.max_size", ["3"]),
        (WIDGET, "spec.on", ["false"]),
        (WIDGET, "spec.tags.a.b", ["c"]),
        (WIDGET, "spec.parts.id", ["1", "2"]),
        (WIDGET, "spec.parts.0.id", ["1"]),
        (WIDGET, "spec.maxSize.deeper", []),
    ],
)
def test_a_path_gives_all_the_values_it_leads_to(item, path, expected):
    assert as_text(Path(path, shape_of_kind(item.api_version, item.kind)).values(item)) == expected


@pytest.mark.parametrize(
    ("item", "selector", "expected"),
    [
        (POD, "spec.host=n1", True),
        (POD, "spec.priority=05", False),
        (POD, "spec.containers.image=b", True),
        (POD, "spec.containers.image!=b", False),
        (resource("batch/v1", "Job"), "status.successful=0", True),
        (resource("v1", "Event", reportingComponent="c"), "source=c", True),
        (WIDGET, "spec.on=false", True),
        (WIDGET, "spec.absent=false", False),
        (WIDGET, "spec.absent=", True),
    ],
)
def test_field_selectors_follow_the_servers_conventions(item, selector, expected):
    assert field_matcher(parse_fields(selector), item.api_version, item.kind)(item) is expected

"""`to_model` finds `podIP` for `pod_ip`, wherever the caller's class stands."""

import dataclasses
from typing import Annotated, Generic, Literal, NamedTuple, NewType, NotRequired, TypedDict, TypeVar

import msgspec
import pydantic
import pytest
from pydantic.alias_generators import to_camel

from informers import ConfigError
from informers._objects import schema
from informers._objects.official import model_fields
from tests.support.objects import custom, resource

T = TypeVar("T")
ONE = {"podIP": "ip"}


@dataclasses.dataclass
class Plain:
    pod_ip: str = "unset"


class Keyed(TypedDict):
    pod_ip: NotRequired[str]


class Pair(NamedTuple):
    first: int
    second: Plain


@dataclasses.dataclass
class Box(Generic[T]):
    the_item: T


class Strict(msgspec.Struct, forbid_unknown_fields=True):
    pod_ip: str = "unset"


class Cat(msgspec.Struct, tag=True):
    pod_ip: str = "unset"


class Dog(msgspec.Struct, tag=True, rename="camel"):
    pod_ip: str = "unset"


class Row(msgspec.Struct, tag=True, array_like=True):
    inner: Plain


@dataclasses.dataclass
class Twins:
    max_size: int = 0
    maxSize: int = 0


class Model(pydantic.BaseModel, extra="forbid"):
    pod_ip: str = "unset"


class Camel(pydantic.BaseModel, alias_generator=to_camel):
    type: Literal["camel"]
    pod_ip: str = "unset"


class Reading(pydantic.BaseModel):
    pod_ip: str

    @pydantic.model_validator(mode="before")
    @classmethod
    def from_the_json_name(cls, given):
        return {"pod_ip": given.get("podIP", "ip").upper()} if "podIP" in given else given


IP, MODEL, MODELS = Plain("ip"), Model(pod_ip="ip"), pydantic.RootModel[list[Model]]


@pytest.mark.parametrize(
    ("hint", "value", "expected"),
    [
        (Annotated[Plain, msgspec.Meta(title="a")], ONE, IP),
        (Annotated[list[Plain], msgspec.Meta(title="a")] | None, [ONE], [IP]),
        (NewType("New", Plain), ONE, IP),
        (str | list[Plain] | Plain | None, ONE, IP),
        (str | Plain | list[Plain], [ONE], [IP]),
        (int | dict[str, Plain], {"a_b": ONE}, {"a_b": IP}),
        (tuple[int, Plain], [1, ONE], (1, IP)),
        (tuple[Plain, ...], [ONE], (IP,)),
        (Pair | None, [1, ONE], (1, IP)),
        (Keyed, ONE, {"pod_ip": "ip"}),
        (Box[Plain], {"theItem": ONE}, Box(IP)),
        (Strict, ONE, Strict("ip")),
        (Cat | Dog, ONE | {"type": "Cat"}, Cat("ip")),
        (Cat | Dog, ONE | {"type": "Dog"}, Dog("ip")),
        (Row | None, ["Row", ONE], Row(IP)),
        (Twins, {"maxSize": 1}, Twins(1, 1)),
        (Twins, {"maxSize": 1, "max_size": 2}, Twins(2, 1)),
    ],
)
def test_in_a_dataclass(hint, value, expected):
    assert custom(spec=value).to_model(dataclasses.make_dataclass("Whole", [("spec", hint)])).spec == expected


@pytest.mark.parametrize(
    ("hint", "value", "expected"),
    [
        (Model, ONE, MODEL),
        (Plain | None, ONE, IP),
        (dict[str, list[Camel | Model]], {"a": [ONE]}, {"a": [MODEL]}),
        (Model | Camel, ONE | {"type": "camel"}, Camel(type="camel", podIp="ip")),
        (tuple[int, Annotated[Model, "a"]], [1, ONE], (1, MODEL)),
        (Model | dict[str, str], ONE, ONE),
        (MODELS, [ONE], MODELS([MODEL])),
        (Reading, ONE, Reading(pod_ip="IP")),
    ],
)
def test_in_a_pydantic_model(hint, value, expected):
    assert custom(spec=value).to_model(pydantic.create_model("Whole", spec=(hint, ...))).spec == expected


def test_a_kind_is_not_taken_for_a_core_class_of_its_name(monkeypatch):
    as_in_31 = {"V1ResourceClaim": model_fields("V1Toleration"), "ResourceV1ResourceClaim": None}
    monkeypatch.setattr(schema, "model_fields", lambda name: as_in_31.get(name, model_fields(name)))
    monkeypatch.setattr(schema, "shape_of", schema.shape_of.__wrapped__)
    claim = resource("resource.k8s.io/v1", "ResourceClaim", spec={"devices": {}})
    assert claim.spec.devices.requests == []
    with pytest.raises(ConfigError, match="has no model"):
        claim.to_model()

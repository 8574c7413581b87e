"""Sums of resources, kept as text because the server words a sum in the units of its first part."""

from __future__ import annotations

from collections.abc import Mapping
from decimal import Decimal
from typing import TypeAlias

from informers._schema.quantity import amount_of, canonical
from informers.testing._plain import Object

Amounts: TypeAlias = dict[str, str]


def plus(left: str, right: str, *, sign: int = 1) -> str:
    amount = amount_of(left) + sign * amount_of(right)
    if (left if amount_of(left) else right).endswith("i") and amount.denominator == 1:
        return canonical(f"{Decimal(int(amount)) / 1024:f}Ki")
    return canonical(f"{int(amount * 10**9)}n")


def total(*parts: Mapping[str, str]) -> Amounts:
    result: Amounts = {}
    for part in parts:
        result |= {name: plus(result[name], text) if name in result else text for name, text in part.items()}
    return result


def of_pod(spec: Object, section: str) -> Amounts:
    """Its "requests" or "limits" at their peak. Init containers run in turn, but sidecars among them stay."""
    sidecars: Amounts = {}
    peaks = []
    for container in spec.get("initContainers", ()):
        peaks.append(total(container["resources"].get(section, {}), sidecars))
        if container.get("restartPolicy") == "Always":
            sidecars = peaks[-1]
    result = total(*(each["resources"].get(section, {}) for each in spec["containers"]), sidecars)
    for peak in peaks:
        result |= {name: max(result.get(name, text), text, key=amount_of) for name, text in peak.items()}
    return result | dict(spec.get("resources", {}).get(section, {}))

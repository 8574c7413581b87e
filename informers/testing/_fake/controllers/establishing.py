"""Accepting a CRD's names. Unlike the other controllers, it acts within the write."""

from __future__ import annotations

from informers.testing._fake.controllers.hands import Hands
from informers.testing._fake.kinds.definitions import DEFINITIONS, condition
from informers.testing._fake.messages import Object
from informers.testing._fake.served import Served


def establish(hands: Hands, served: Served, definition: Object) -> None:
    if served.resource != DEFINITIONS:
        return
    names, status = definition["spec"]["names"], definition["status"]
    conditions = {each["type"]: each for each in status["conditions"] or ()}
    if names == status["acceptedNames"] and "Established" in conditions:
        return
    if clash := _clash(hands, definition):
        verdicts = [condition("NamesAccepted", False, *clash)]
        verdicts += (
            []
            if "Established" in conditions
            else [condition("Established", False, "NotAccepted", "not all names are accepted")]
        )
    else:
        verdicts = [
            condition("NamesAccepted", True, "NoConflicts", "no conflicts found"),
            condition("Established", True, "InitialNamesAccepted", "the initial names have been accepted"),
        ]
    conditions |= {
        each["type"]: each
        for each in verdicts
        if conditions.get(each["type"], {}).get("status") != each["status"]
    }
    accepted = status["acceptedNames"] if clash else dict.fromkeys(status["acceptedNames"]) | names
    hands.set_status(
        definition, {"acceptedNames": accepted, "conditions": list(conditions.values())}, "kube-apiserver"
    )


def _clash(hands: Hands, definition: Object) -> tuple[str, str] | None:
    def words(names: Object) -> dict[str, str]:
        found = dict.fromkeys(names.get("shortNames", ()), "ShortNames")
        return found | {
            names.get(field, ""): field[0].upper() + field[1:] for field in ("singular", "kind", "listKind")
        }

    ours = words(definition["spec"]["names"])
    for other in hands.storage.all(DEFINITIONS):
        if (
            other["spec"]["group"] == definition["spec"]["group"]
            and other["metadata"]["name"] != definition["metadata"]["name"]
        ):
            for word in reversed(ours):
                if word in words(other["status"]["acceptedNames"]):
                    return f"{ours[word]}Conflict", f'"{word}" is already in use'
    return None

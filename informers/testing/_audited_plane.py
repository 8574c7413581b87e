"""The control plane of the pytest plugin, which can say what it was asked."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from informers.testing._answered import Answered
from informers.testing._control_plane import CLEANERS, ControlPlane

_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "rules": [{"level": "None", "users": ["setup", "system:apiserver"]}, {"level": "Metadata"}],
}


class AuditedPlane(ControlPlane):
    def __init__(self, *, controllers: bool | Sequence[str] = (), **options: Any) -> None:
        self._offset = 0
        if controllers is not True and not isinstance(controllers, str):
            controllers = [*CLEANERS, *(controllers or ())]
        super().__init__(controllers=controllers, **options)

    def _first_start(self) -> None:
        policy, self._audit_log = self._folder / "audit.json", self._folder / "audit.log"
        policy.write_text(json.dumps(_POLICY | {"omitStages": ["RequestReceived"]}))
        self._flags += [f"--audit-policy-file={policy}", f"--audit-log-path={self._audit_log}"]
        super()._first_start()

    def _forget_requests(self) -> None:
        self._require_running()
        self._offset = self._audit_log.stat().st_size

    def _recent_requests(self) -> list[Answered]:
        if not self._finalizer.alive:
            return []
        with self._audit_log.open("rb") as log:
            log.seek(self._offset)
            events = [json.loads(line) for line in log if line.endswith(b"\n")]
        # One that streams is logged when it starts and again when it ends. It may be an earlier test's.
        answers = {
            event["auditID"]: event
            for event in events
            if "responseStatus" in event and (event["verb"] != "watch" or event["stage"] == "ResponseStarted")
        }
        return [
            Answered(
                event["responseStatus"]["code"],
                event.get("impersonatedUser", event["user"]).get("username", ""),
                f"{event['verb']} {event['requestURI']}",
                event["responseStatus"].get("message", ""),
            )
            for event in answers.values()
        ]

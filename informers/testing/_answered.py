"""A request as a line in the report of a failed test, whichever cluster answered it."""

from __future__ import annotations

from typing import NamedTuple

from informers._base.text import printable
from informers.testing._users import ADMIN


class Answered(NamedTuple):
    status: int
    user: str
    request: str
    message: str

    def __str__(self) -> str:
        who = "" if self.user in ("", ADMIN.name) else f" as {self.user}"
        return printable(f"{self.status} {self.request}{who}  {self.message}")

    @property
    def denial(self) -> str | None:
        """It is the same for each retry. RBAC's own message says who asked for what."""
        if self.status not in (401, 403):
            return None
        is_complete = f'"{self.user}" cannot ' in self.message
        return self.message if is_complete else str(self._replace(request=self.request.partition("?")[0]))

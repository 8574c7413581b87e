"""A CronJob's schedule and time zone, as the cron library of the real server reads them."""

from __future__ import annotations

import re
import zoneinfo

from informers.testing._fake.errors import FieldErrors, bad_value, required
from informers.testing._plain import Object

_DESCRIPTOR = re.compile(
    r"@(yearly|annually|monthly|weekly|daily|midnight|hourly"
    r"|every [-+]?(0|((\d+\.?\d*|\.\d+)(ns|us|µs|μs|ms|s|m|h))+))",
    re.ASCII,
)
_RANGE = re.compile(r"(?:[*?](?:-[^/]*)?|(\+?\w+)(?:-(\+?\w+))?)(?:/\+?(\d{1,18}))?", re.ASCII)
# The name of each field, its least and greatest value, and the words for its values from the least on.
_FIELDS = (
    ("minute", 0, 59, ""),
    ("hour", 0, 23, ""),
    ("day of the month", 1, 31, ""),
    ("month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"),
    ("day of the week", 0, 6, "sun mon tue wed thu fri sat"),
)


def schedule_problems(spec: Object) -> FieldErrors:
    if not (schedule := spec["schedule"]):
        yield required("spec.schedule")
    elif wrong := _mistake_in(schedule):
        yield bad_value("spec.schedule", schedule, wrong)
    if "timeZone" in spec:
        try:
            zoneinfo.ZoneInfo(spec["timeZone"])
        except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
            yield bad_value("spec.timeZone", spec["timeZone"], f"unknown time zone {spec['timeZone']}")


def _mistake_in(schedule: str) -> str | None:
    if "TZ" in schedule:
        return "cannot use TZ or CRON_TZ in schedule, use timeZone field instead"
    if schedule.startswith("@"):
        return None if _DESCRIPTOR.fullmatch(schedule) else f"unrecognized descriptor: {schedule}"
    if len(fields := schedule.split()) != len(_FIELDS):
        return f"expected exactly 5 fields, found {len(fields)}: [{' '.join(fields)}]"
    for field, (name, least, most, words) in zip(fields, _FIELDS, strict=True):
        for part in filter(None, field.split(",")):
            if not _is_range(part, least, most, words.split()):
                return (
                    f"the {name} needs a value or rising range in {least}-{most}, and a step above 0: {part}"
                )
    return None


def _is_range(text: str, least: int, most: int, words: list[str]) -> bool:
    if not (parts := _RANGE.fullmatch(text.lower())) or int(parts[3] or 1) == 0:
        return False
    try:
        ends = [least + words.index(end) if end in words else int(end) for end in parts.groups()[:2] if end]
    except ValueError:
        return False
    return "_" not in text and [least, *ends, most] == sorted([least, *ends, most])

"""A user's own types. Stored pickles name this module."""

from informers.kinds import NamespacedResource, TypedRecord


class ReleaseSpec(TypedRecord):
    chart_url: str


class Release(NamespacedResource, api_version="example.com/v1"):
    spec: ReleaseSpec

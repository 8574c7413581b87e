"""API servers for tests: an embedded fake, and a real one on loopback."""

from informers.testing._control_plane import ControlPlane
from informers.testing._fake_cluster import FakeCluster

__all__ = ["ControlPlane", "FakeCluster"]

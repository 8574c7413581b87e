import pytest

from informers._reflector import driver


@pytest.fixture
def server(control_plane):
    """Faults are shown on the real server alone."""
    return control_plane


@pytest.fixture
def delays(monkeypatch):
    """The pauses that the informer chooses. It does not sit them out."""
    chosen = []
    sleep = driver.Interrupter.sleep

    def note(self, duration):
        chosen.append(duration)
        sleep(self, min(duration, 0.01))

    monkeypatch.setattr(driver.Interrupter, "sleep", note)
    return chosen

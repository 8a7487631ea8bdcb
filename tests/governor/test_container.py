from pathlib import Path

import pytest

from paceline.governor.stores.container import warn_if_private

MOUNTS = r"""600 500 0:50 / / rw,relatime master:1 - overlay overlay rw,lowerdir=/a
601 600 0:51 / /scratch rw - tmpfs tmpfs rw
602 600 8:1 /volumes/state/_data /state rw - ext4 /dev/sda1 rw
603 602 0:52 / /state/hidden rw - tmpfs tmpfs rw
604 600 0:24 /bots /from\040host rw - tmpfs shm rw
"""


@pytest.fixture
def root(tmp_path, monkeypatch):
    for variable in ("container", "KUBERNETES_SERVICE_HOST"):
        monkeypatch.delenv(variable, raising=False)
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/mountinfo").write_text(MOUNTS)
    return tmp_path


@pytest.mark.parametrize(
    ("folder", "warnings"),
    [
        ("/bot/.local/state/paceline", 1),
        ("/scratch/paceline", 1),
        ("/state-of-its-own", 1),
        ("/state/hidden/paceline", 1),
        ("/state", 0),
        ("/state/paceline", 0),
        ("/from host/paceline", 0),
    ],
)
def test_a_container_is_told_once_if_its_budget_is_its_own(root, caplog, folder, warnings):
    (root / ".dockerenv").touch()

    warn_if_private(Path(folder), root)
    warn_if_private(Path(folder), root)

    assert caplog.text.count(f"{folder} is not on a shared mount") == warnings


def test_a_pod_is_a_container(root, caplog, monkeypatch):
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "set")

    warn_if_private(Path("/bot"), root)

    assert "Its budget is its own" in caplog.text


def test_nothing_is_said_outside_a_container(root, caplog):
    warn_if_private(Path("/bot"), root)

    assert not caplog.records


def test_nothing_is_said_where_the_mounts_cannot_be_read(root, caplog):
    (root / ".dockerenv").touch()
    (root / "proc/self/mountinfo").unlink()

    warn_if_private(Path("/bot"), root)

    assert not caplog.records

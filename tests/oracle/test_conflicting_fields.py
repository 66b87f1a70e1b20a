"""Fields that are valid on their own and not together are rejected as predicted."""

from benchmarks import rejections
from tests.support.control_plane import ControlPlane


def test_the_server_rejects_each_combination(control_plane: ControlPlane) -> None:
    objects = list(rejections.conflicting_objects())

    count = rejections.compare(control_plane, int(control_plane.version.split(".")[1]), objects)

    # From 1.34 a regular container may have a restart policy.
    assert count == {"caught": len(objects) - 1, "both accept": 1}

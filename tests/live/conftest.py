"""A webhook is called for the whole cluster, so each module has a control plane of its own."""

import pytest

from tests.support.control_plane import ControlPlane
from tests.support.flux_crds import install_flux


@pytest.fixture(scope="module")
def plane():
    with ControlPlane() as plane:
        install_flux(plane, 7)
        yield plane

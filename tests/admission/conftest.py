"""A webhook is called for the whole cluster, so each module has a control plane of its own."""

import pytest

from tests.support.control_plane import ControlPlane
from tests.support.flux_crds import install_flux

MUTATING_POLICIES = (
    "--feature-gates=MutatingAdmissionPolicy=true",
    "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
)


@pytest.fixture(scope="module")
def plane():
    with ControlPlane(flags=MUTATING_POLICIES) as plane:
        install_flux(plane, 7)
        yield plane

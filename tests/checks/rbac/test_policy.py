"""When files say no, and when they cannot tell. That yes and no are the API server's is proved in tests/oracle."""

import pytest

from chartlint.kube.rbac.rules import GROUP
from chartlint.model.access import Access, UnknownReason
from chartlint.model.unknown import UNKNOWN
from tests.support.rbac import Body, account, binding, cluster_of, release_of, role, rule

USER = "system:serviceaccount:shop:deployer"
DEPLOYER = account("shop", "deployer")
PODS = Access("delete", "", "pods", "shop")
VIEWER = binding("view", "shop", "ClusterRole/view", DEPLOYER)
ADMIN = binding("admin", "shop", "ClusterRole/admin", DEPLOYER)
NEIGHBOUR = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "other", "namespace": "shop"}}
NO = "no"


def answer(plain: list[Body], access: Access = PODS, user: str = USER, minor: int = 34) -> object:
    decision = cluster_of(plain, minor=minor).allows(user, access, release_of())
    return decision.allowed or decision.condition or NO


@pytest.mark.parametrize(
    ("plain", "expected"),
    [
        ([ADMIN], True),
        ([VIEWER], NO),
        ([binding("far", "other", "ClusterRole/admin", DEPLOYER)], NO),
        ([], UnknownReason.STRANGER),
        ([NEIGHBOUR], UnknownReason.UNBOUND),
        (
            [binding("all", "", "ClusterRole/view", {"kind": "Group", "name": "system:authenticated"})],
            UnknownReason.STRANGER,
        ),
        ([VIEWER, binding("lost", "shop", "Role/absent", DEPLOYER)], UnknownReason.UNREADABLE),
        ([VIEWER, binding("lost", "other", "Role/absent", DEPLOYER)], NO),
        ([VIEWER, ADMIN | {"metadata": {"name": "anywhere"}}], UnknownReason.UNREADABLE),
        ([VIEWER, binding("open", "shop", "ClusterRole/admin", account("shop", UNKNOWN))], UnknownReason.UNREADABLE),
        ([VIEWER, binding("open", "${TENANT}", "ClusterRole/admin", DEPLOYER)], UnknownReason.UNREADABLE),
        (
            [role("r", "shop", rule("core", "pods", UNKNOWN)), binding("b", "shop", "Role/r", DEPLOYER)],
            UnknownReason.UNREADABLE,
        ),
        ([VIEWER, binding("crew", "shop", "ClusterRole/admin", {"kind": "Group", "name": "crew"})], NO),
    ],
)
def test_the_answer_follows_what_the_files_hold(plain: list[Body], expected: object) -> None:
    assert answer(plain) == expected


def test_a_person_may_be_in_any_group() -> None:
    own = binding("view", "shop", "ClusterRole/view", {"kind": "User", "name": "operator"})
    crew = binding("crew", "shop", "ClusterRole/admin", {"kind": "Group", "name": "crew"})

    assert answer([own], user="operator") == NO
    assert answer([own, crew], user="operator") is UnknownReason.UNREADABLE


def test_an_operator_may_aggregate_its_kinds_into_admin() -> None:
    boards = Access("create", "boards.example.com", "dashboards", "shop")
    extension = role("boards", "", rule("boards.example.com", "dashboards", "create"))
    extension["metadata"]["labels"] = {f"{GROUP}/aggregate-to-view": "true"}

    assert answer([ADMIN], boards) is UnknownReason.AGGREGATION
    assert answer([ADMIN, extension], boards) is True


@pytest.mark.parametrize(
    ("access", "minor", "expected"),
    [
        (Access("create", "", "endpoints", "shop"), 21, True),
        (Access("create", "", "endpoints", "shop"), 22, NO),
        (Access("create", "coordination.k8s.io", "leases", "shop"), 22, NO),
        (Access("create", "coordination.k8s.io", "leases", "shop"), 27, True),
        (Access("get", "events.k8s.io", "events", "shop"), 34, NO),
        (Access("get", "events.k8s.io", "events", "shop"), 35, UnknownReason.VERSION),
        (Access("create", "", "resourcequotas", "shop"), 36, NO),
    ],
)
def test_built_in_roles_are_those_of_the_target(access: Access, minor: int, expected: object) -> None:
    assert answer([ADMIN], access, minor=minor) == expected


def test_other_releases_grant_but_a_release_does_not_grant_itself() -> None:
    tenants, web = release_of(ADMIN, label="tenants"), release_of()
    cluster = cluster_of([VIEWER], tenants, web)

    assert cluster.allows(USER, PODS, web).allowed
    assert cluster.allows(USER, PODS, tenants).is_rejection


@pytest.mark.parametrize("junk", [None, 7, "text", [None, 7, []], {"a": None}, [{"verbs": 7, "kind": [], "name": {}}]])
def test_fields_of_the_wrong_type_grant_nothing(junk: object) -> None:
    broken = [
        role("r", "", *[]) | {"rules": junk, "aggregationRule": {"clusterRoleSelectors": junk} if junk == 7 else junk},
        binding("b", "shop", "ClusterRole/r", DEPLOYER),
        binding("c", "shop", "ClusterRole/admin") | {"subjects": junk},
    ]

    assert answer(broken) == NO

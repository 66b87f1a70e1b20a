"""Random roles, bindings and requests get the same answers from the authorizer and from a real API server."""

import os
import random
from collections import Counter
from collections.abc import Iterator

import pytest

from chartlint.analysis.rbac.missing_permissions import asking, unheld
from chartlint.analysis.rbac.role_grants import role_grants_of
from chartlint.deployers import behaviors_of
from chartlint.kube.rbac import builtin
from chartlint.kube.rbac.authorizer import Authorizer
from chartlint.kube.rbac.bindings import Key, account_user
from chartlint.kube.rbac.index import RbacIndex, rbac_objects_in
from chartlint.kube.rbac.rules import GROUP
from chartlint.model.access import Access
from chartlint.model.resource import Origin, Resource
from tests.support import rbac
from tests.support.control_plane import ApiError, ControlPlane
from tests.support.rbac import Body

SEEDS = range(int(os.environ.get("CHARTLINT_WORLDS", "2")))
GROUPS = ("", "", "apps", "boards.example.com", "*")
RESOURCES = ("pods", "pods", "pods/log", "deployments", "deployments/scale", "nodes", "Pods", "*", "*/scale", "pods/*")
VERBS = ("get", "get", "list", "patch", "describe", "*")
NAMES = ("a", "b", "*")
URLS = ("/metrics", "/metrics/*", "/metrics/cpu", "/m*", "/healthz", "*")
WRITES = rbac.rule(GROUP, "roles clusterroles rolebindings clusterrolebindings", "create")


class World:
    """Two namespaces, with users whose names no other world shares."""

    def __init__(self, plane: ControlPlane, seed: int) -> None:
        self.chance = random.Random(seed)
        self.tag = f"world-{seed}"
        self.namespaces = [plane.new_namespace(), plane.new_namespace()]
        self.accounts = [(namespace, name) for namespace in self.namespaces for name in ("one", "two")]
        self.users = [*(account_user(*account) for account in self.accounts), self.tag]
        roles = [self.role(f"{self.tag}-{index}", self.scope()) for index in range(10)]
        self.roles = [*roles, self.aggregate()]
        writers = [{"kind": "User", "name": user} for user in self.users]
        self.objects = [
            *self.roles,
            *(self.binding(f"{self.tag}-{index}", self.scope()) for index in range(9)),
            rbac.role(f"{self.tag}-writer", "", WRITES),
            rbac.binding(f"{self.tag}-writer", "", f"ClusterRole/{self.tag}-writer", *writers),
        ]

    def scope(self) -> str:
        return self.chance.choice(["", *self.namespaces])

    def some(self, pool: tuple[str, ...]) -> list[str]:
        return self.chance.sample(pool, self.chance.choice((1, 1, 2)))

    def rule(self, namespace: str) -> Body:
        draw = self.chance.random()
        if draw < 0.15 and not namespace:
            return {"nonResourceURLs": self.some(URLS), "verbs": self.some(VERBS)}
        if draw > 0.88:
            names = " ".join(self.some(("", "", "view", "attempt", f"{self.tag}-1")))
            return rbac.rule(
                GROUP, *(" ".join(self.some(each)) for each in (("roles", "clusterroles"), ("bind", "escalate"))), names
            )
        rule = {"apiGroups": self.some(GROUPS), "resources": self.some(RESOURCES), "verbs": self.some(VERBS)}
        return rule | ({"resourceNames": self.some(NAMES)} if self.chance.random() < 0.25 else {})

    def role(self, name: str, namespace: str, most: int = 4) -> Body:
        role = rbac.role(name, namespace, *(self.rule(namespace) for _ in range(self.chance.randint(1, most))))
        labels = [
            {},
            {self.tag: "x"},
            {self.tag: "y"},
            {f"{GROUP}/aggregate-to-{self.chance.choice(('view', 'edit'))}": "true"},
        ]
        role["metadata"]["labels"] = self.chance.choice(labels)
        return role

    def aggregate(self) -> Body:
        present = {"key": self.tag, "operator": "Exists"}
        narrower = {"key": self.tag, "operator": self.chance.choice(("In", "NotIn")), "values": ["x"]}
        selectors = [
            {"matchLabels": {self.tag: "y"}},
            {"matchExpressions": [present]},
            {"matchExpressions": [present, narrower]},
        ]
        return rbac.role(f"{self.tag}-sum", "") | {
            "aggregationRule": {"clusterRoleSelectors": [self.chance.choice(selectors)]}
        }

    def binding(self, name: str, namespace: str) -> Body:
        in_reach = [role for role in self.roles if role["metadata"].get("namespace", namespace) == namespace]
        names = [f"{each['kind']}/{each['metadata']['name']}" for each in in_reach] * 2
        names += [f"ClusterRole/{name}" for name in ("view", "edit", "admin", "absent", "cluster-admin")]
        home, account = self.chance.choice(self.accounts)
        subjects = [
            rbac.account(home, account),
            rbac.account("" if namespace else home, account),
            {"kind": "User", "name": self.chance.choice(self.users)},
            {"kind": "Group", "name": f"system:serviceaccounts:{home}"},
            {
                "kind": "Group",
                "name": self.chance.choice(
                    ("system:serviceaccounts", "system:authenticated") if namespace else ("crew",)
                ),
            },
        ]
        return rbac.binding(name, namespace, self.chance.choice(names), self.chance.choice(subjects))

    def request(self) -> Access:
        pick = self.chance.choice
        if self.chance.random() < 0.15:
            return Access(pick(VERBS), url=pick(URLS))
        return Access(pick(VERBS), pick(GROUPS), pick(RESOURCES), self.scope(), pick(("", *NAMES)))

    def attempt(self) -> Body:
        draw = self.chance.random()
        if draw < 0.05:
            return self.aggregate() | {"metadata": {"name": "attempt"}}
        return self.role("attempt", self.scope(), 1) if draw < 0.55 else self.binding("attempt", self.scope())


@pytest.fixture(params=SEEDS)
def world(request: pytest.FixtureRequest, control_plane: ControlPlane) -> Iterator[World]:
    world = World(control_plane, request.param)
    rbac.apply(control_plane, world.objects)
    await_aggregation(control_plane, world.objects, f"{world.tag}-sum")
    yield world
    rbac.remove(control_plane, world.objects)
    await_aggregation(control_plane, [])


def test_requests_and_escalations_agree(world: World, control_plane: ControlPlane) -> None:
    cluster = rbac.cluster_of(world.objects)
    answers: Counter[tuple[str, bool]] = Counter()
    for _ in range(120):
        user, access = world.chance.choice(world.users), world.request()
        real = rbac.allows(control_plane, user, access)
        assert cluster.allows(user, access, rbac.release_of()).allowed == real, (user, access)
        answers["request", real] += 1
    for _ in range(60):
        user, body = world.chance.choice(world.users), world.attempt()
        release = rbac.release_of(body)
        (grant,) = role_grants_of(release, cluster, behaviors_of(release, cluster)[0])
        real = is_accepted(control_plane, user, body)
        assert (not unheld(grant, asking(user, release, cluster))) == real, (user, body)
        answers["escalation", real] += 1

    assert len(answers) == 4, "a world in which an answer never comes up proves little"


def test_the_built_in_objects_are_the_servers(control_plane: ControlPlane) -> None:
    (minor,) = builtin.recorded_near(rbac.MINOR)
    for recorded in builtin.objects(minor):
        real = control_plane.get(rbac.path_of(control_plane, recorded.body))
        for key in ("rules", "aggregationRule", "roleRef", "subjects"):
            assert key not in recorded.body or recorded.body[key] == (real.get(key) or []), recorded


def is_accepted(plane: ControlPlane, user: str, body: Body) -> bool:
    try:
        plane.request("POST", rbac.path_of(plane, body).rpartition("/")[0] + "?dryRun=All", body, user=user)
    except ApiError as error:
        assert error.status in (403, 404), error
        return False
    return True


def await_aggregation(plane: ControlPlane, objects: list[Body], *more: str) -> None:
    """The controller takes a moment. If it never arrives at what the authorizer works out, they disagree."""
    policy = Authorizer([RbacIndex.of(rbac_objects_in(Resource(each, Origin("")) for each in objects))], rbac.MINOR)

    def permissions(policy: Authorizer, name: str) -> set[Access]:
        return {right for rule in policy.role(Key("ClusterRole", "", name)).rules for right in rule.permissions("")}

    def real(name: str) -> set[Access]:
        body = plane.get(f"/apis/{rbac.V1}/clusterroles/{name}")
        copy = Resource(rbac.role("copy", "", *body.get("rules") or ()), Origin(""))
        return permissions(Authorizer([RbacIndex.of(rbac_objects_in([copy]))], rbac.MINOR), "copy")

    names = ("view", "edit", "admin", *more)
    plane.wait_for("aggregation", lambda: all(real(name) == permissions(policy, name) for name in names))
    rbac.settle(plane)

"""Seeded random objects go to chartlint and to a real API server, under CRD rules and admission policies."""

import json
import random
import re

import pytest

from chartlint.checks.policy import admission_policy
from chartlint.checks.skew import custom_resource
from chartlint.kube import cel, transitions
from chartlint.model.rule import Problem
from chartlint.model.unknown import UNKNOWN
from tests.support import rbac
from tests.support.control_plane import ApiError
from tests.support.rbac import cluster_of, release_of, thing, workload

ADMISSION = "admissionregistration.k8s.io/v1"
TEXT, NUMBER = {"type": "string", "maxLength": 40}, {"type": "integer"}
FIELDS = {
    "min": (NUMBER | {"default": 1}, [0, 1, 5]),
    "max": (NUMBER | {"default": 3}, [1, 4, 9]),
    "ratio": ({"type": "number"}, [1, 0.5, 2.5]),
    "host": (TEXT, ["10.0.0.1", "::1", "01.2.3.4", "example.com", "::ffff:1.2.3.4"]),
    "range": (TEXT, ["10.0.0.0/8", "10.0.0.1/8", "10.0.0.0/33", "10.0.0.0", "fd00::/64"]),
    "url": (TEXT, ["https://example.com/a", "/a", "example.com"]),
    "size": (TEXT, ["1Gi", "1024Mi", "2G", "500M"]),
    "namespace": (TEXT, ["shop", "kube-system"]),
    "max-age": (NUMBER, [1, 100]),
    "owner": (TEXT | {"nullable": True}, ["a", None]),
    "ports": ({"type": "array", "maxItems": 5, "items": NUMBER}, [[], [1, 2], [2, 1], [2, 2], [90, 20]]),
    "tags": (
        {"type": "array", "maxItems": 5, "items": TEXT, "x-kubernetes-list-type": "set"},
        [["a", "b"], ["b", "a"]],
    ),
    "env": ({"type": "object", "maxProperties": 5, "additionalProperties": TEXT}, [{"A": "1"}, {"a-b": ""}]),
}
RULES = [
    "self.min <= self.max",
    "!has(self.ratio) || self.ratio + 0.5 <= 2.0",
    "!has(self.host) || isIP(self.host)",
    "!has(self.range) || isCIDR(self.range)",
    "!has(self.url) || isURL(self.url)",
    "!has(self.size) || !quantity(self.size).isGreaterThan(quantity('1Gi'))",
    "!has(self.size) || quantity(self.size).add(quantity('1Gi')).compareTo(quantity('2Gi')) != 0",
    "!has(self.__namespace__) || !self.__namespace__.startsWith('kube-')",
    "self.?max__dash__age.orValue(0) < 50",
    "has(self.owner) == has(self.url)",
    "!has(self.ports) || (self.ports.isSorted() && self.ports.sum() < 100)",
    "!has(self.ports) || self.ports.all(port, self.ports.exists_one(other, other == port))",
    "!has(self.env) || self.env.all(name, name.matches('^[A-Z]+$') && self.env[name].size() > 0)",
]
TRANSITIONS = [
    "self.max >= oldSelf.max",
    "has(self.host) || !has(oldSelf.host)",
    "!has(self.tags) || !has(oldSelf.tags) || self.tags == oldSelf.tags",
]


def rejection(send):
    try:
        send()
    except ApiError as error:
        return json.loads(str(error).partition(": ")[2])["message"]
    return ""


def predicts(outcome, error):
    return re.search(".*".join(map(re.escape, outcome.split("…"))), error, re.S)


@pytest.fixture(scope="module")
def widgets(control_plane):
    """Gives a function that installs a CRD with the rules, and returns it with the path of its objects."""
    namespace, installed = control_plane.new_namespace(), []

    def install(rules):
        group = f"cel{len(installed)}.example.com"
        spec = {"type": "object", "properties": {name: schema for name, (schema, _) in FIELDS.items()}}
        spec["x-kubernetes-validations"] = [
            {"rule": rule, "message": f"rule {n} fails"} for n, rule in enumerate(rules)
        ]
        version = {"name": "v1", "served": True, "storage": True}
        version["schema"] = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
        names = {"kind": "Widget", "plural": "widgets"}
        crd = thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"widgets.{group}")
        installed.append(crd | {"spec": {"group": group, "scope": "Namespaced", "names": names, "versions": [version]}})
        control_plane.request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", installed[-1])
        path = f"/apis/{group}/v1/namespaces/{namespace}/widgets"
        control_plane.wait_for("the CRD", lambda: control_plane.get(path))
        return installed[-1], path

    yield install
    rbac.remove(control_plane, installed)


def random_widget(rng, crd, name="a", share=0.25):
    spec = {field: rng.choice(values) for field, (_, values) in FIELDS.items() if rng.random() < share}
    return thing(f"{crd['spec']['group']}/v1", "Widget", name) | {"spec": spec}


def test_rules_of_a_crd(control_plane, widgets):
    rng, (crd, path), seen = random.Random(1), widgets(RULES), set()
    cluster = cluster_of([crd], helm="3.19")
    for widget in (random_widget(rng, crd) for _ in range(300)):
        error = rejection(lambda widget=widget: control_plane.request("POST", f"{path}?dryRun=All", widget))
        outcomes = {problem.outcome for problem in custom_resource.check.check(release_of(widget), cluster)}
        assert outcomes == set(re.findall(r"rule \d+ fails", error)), (widget, error)
        seen |= outcomes
    assert len(seen) == len(RULES)


def test_transition_rules(control_plane, widgets):
    rng, (crd, path), rejected = random.Random(2), widgets(TRANSITIONS), 0
    for name in map(str, range(60)):
        old, new = (random_widget(rng, crd, name, share=0.6) for _ in range(2))
        stored = control_plane.request("POST", path, old)
        update = stored | {"spec": new["spec"]}
        error = rejection(lambda: control_plane.request("PUT", f"{path}/{name}?dryRun=All", update))  # noqa: B023
        then, now, definition = release_of(old, new, crd).resources
        found = list(transitions.rejections(transitions.schema_in(definition, now), then, now, rbac.MINOR))
        assert bool(found) == bool(error) and all(entry.error in error for entry in found), (old, new, error)
        rejected += bool(error)
    assert 10 < rejected < 50


POD = "object.spec.template.spec"
VALIDATIONS = [
    f"!has({POD}.hostNetwork)",
    f"{POD}.?hostPID.orValue(false) == false",
    "variables.containers.all(c, !c.image.endsWith(':latest'))",
    "variables.containers.all(c, has(c.resources.limits) && 'memory' in c.resources.limits)",
    "variables.containers.all(c, quantity(c.resources.?limits.?cpu.orValue('0')).isLessThan(quantity('2')))",
    "variables.containers.all(c, !has(c.ports))",
    "has(object.metadata.labels) && 'team' in object.metadata.labels",
    "object.metadata.name.size() <= int(params.data.longest)",
    "namespaceObject.metadata.labels.tier != 'free' || request.name != 'website'",
    f"!has({POD}.securityContext.runAsUser) || {POD}.securityContext.runAsUser != 0",
]
# These read a field that the server defaults, so chartlint has a result only where the object sets it.
ON_DEFAULTS = ["object.spec.replicas >= 2", "variables.containers.all(c, has(c.imagePullPolicy))"]


def random_deployment(rng):
    limits = rng.choice([{}, {"limits": {}}, {"limits": {"memory": "1Gi", "cpu": rng.choice([1, "2", "500m"])}}])
    ports = rng.choice([[], [{"containerPort": 80}]])
    body = workload("Deployment", rng.choice(["web", "website"]), image=rng.choice(["a:1", "a:latest"]))
    pod = body["spec"]["template"]["spec"]
    pod["containers"][0] |= {"resources": limits, "ports": ports}
    pod |= {key: rng.random() < 0.5 for key in ("hostNetwork", "hostPID") if rng.random() < 0.7}
    pod |= rng.choice([{}, {"securityContext": {"runAsUser": rng.choice([0, 1])}}])
    body["spec"] |= rng.choice([{}, {"replicas": 1}, {"replicas": 2}])
    body["metadata"]["labels"] = rng.choice([{}, {"team": "a"}, {"team": "a", "exempt": "true"}])
    return body


@pytest.fixture(scope="module")
def policies(control_plane):
    """By expression: a namespace, and all the objects that put it under that policy."""
    found = {}
    for expression in (*VALIDATIONS, *ON_DEFAULTS):
        name = control_plane.new_namespace()
        namespace = control_plane.request(
            "PATCH", f"/api/v1/namespaces/{name}", {"metadata": {"labels": {"tier": "free"}}}
        )
        rule = {"apiGroups": ["apps"], "apiVersions": ["*"], "operations": ["*"], "resources": ["deployments"]}
        policy = {
            "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"},
            "matchConstraints": {"resourceRules": [rule]},
            "variables": [{"name": "containers", "expression": f"{POD}.containers"}],
            "validations": [{"expression": "object.metadata.name != 'probe'"}, {"expression": expression}],
        }
        match = {
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}},
            "objectSelector": {"matchExpressions": [{"key": "exempt", "operator": "DoesNotExist"}]},
        }
        parameters = {"name": "limits", "parameterNotFoundAction": "Deny"}
        binding = {"policyName": name, "validationActions": ["Deny"], "matchResources": match, "paramRef": parameters}
        objects = [
            thing("v1", "ConfigMap", "limits", name) | {"data": {"longest": "4"}},
            thing(ADMISSION, "ValidatingAdmissionPolicy", name) | {"spec": policy},
            thing(ADMISSION, "ValidatingAdmissionPolicyBinding", name) | {"spec": binding},
        ]
        for body in objects:
            control_plane.request("POST", rbac.path_of(control_plane, body).rpartition("/")[0], body)
        found[expression] = name, [namespace, *objects]
    yield found
    rbac.remove(control_plane, [body for _, objects in found.values() for body in objects[2:]])


@pytest.mark.parametrize("expression", [*VALIDATIONS, *ON_DEFAULTS])
def test_admission_policies(control_plane, policies, expression):
    rng, (namespace, objects), denied = random.Random(expression), policies[expression], 0

    def answer(body):
        path = f"/apis/apps/v1/namespaces/{namespace}/deployments?dryRun=All"
        return rejection(lambda: control_plane.request("POST", path, body))

    control_plane.wait_for("the policy", lambda: "!= 'probe'" in answer(workload("Deployment", "probe")))
    cluster = cluster_of(objects)
    declaration = release_of(thing("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web", namespace)).resources[0]
    for body in (random_deployment(rng) for _ in range(30)):
        release, error = release_of(body, namespace=namespace, declaration=declaration), answer(body)
        problems = list(admission_policy.check.check(release, cluster))
        assert all(isinstance(problem, Problem) and predicts(problem.outcome, error) for problem in problems), body
        assert expression in ON_DEFAULTS or bool(problems) == bool(error), (body, error)
        denied += bool(problems)
    assert denied or "imagePullPolicy" in expression


@pytest.mark.parametrize(
    ("expression", "value", "result"),
    [
        ("self.a == 'x'", {"a": UNKNOWN}, None),
        ("self.b == 'x'", {"a": UNKNOWN, "b": "y"}, False),
        ("self.items.all(item, item.startsWith('x'))", {"items": [UNKNOWN]}, None),
        ("self.one != self.other", {"one": {"a": UNKNOWN}, "other": {"a": UNKNOWN}}, None),
        ("self == 'x'", UNKNOWN, None),
        ("self.absent == 1", {}, None),
        ("authorizer.allowed()", {}, None),
        ("self.all(a, self.all(b, a + b >= 0))", list(range(10_000)), None),
    ],
)
def test_only_a_certain_result_counts(expression, value, result):
    assert cel.evaluate(expression, {"self": value}) is result

"""What the rules on fields, references and stored manifests predict is what Helm and the API server do."""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from benchmarks import rejections
from chartlint.documents.reader import read_all
from chartlint.kube import apis, schemas
from tests.support import cli, crds, oracle, pages
from tests.support.control_plane import CONTROLLERS, ApiError, ControlPlane
from tests.support.pages import Example

# The last minor that serves policy/v1beta1, and the last on which Helm validates fields itself.
OLD = "1.24.3"

POLICY = """
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: "{{ .Release.Namespace }}-VERSION"}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [policy], apiVersions: [VERSION], operations: [CREATE], resources: [poddisruptionbudgets]}
  validations: [{expression: "false"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: "{{ .Release.Namespace }}-VERSION"}
spec:
  policyName: "{{ .Release.Namespace }}-VERSION"
  validationActions: [Deny]
  matchResources: {objectSelector: {matchLabels: {judged-by: "{{ .Release.Namespace }}-VERSION"}}}
"""
STATEFUL_SET = """
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: %s}
spec:
  serviceName: db
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {volumes: [{name: %s}], containers: [{name: db, image: db, volumeMounts: [{name: data, mountPath: /data}]}]}
"""


def example(template: str) -> Example:
    return Example({name: str(text) for name, text in cli.chart({"templates/object.yaml": template}).items()})


@pytest.mark.parametrize("rule", ["chart/invalid-field", "chart/release-too-large", "chart/wrong-type"])
def test_the_install_fails(rule: str, control_plane: ControlPlane, helm: Path, tmp_path: Path) -> None:
    oracle.prove(rule, control_plane, helm, tmp_path)


@pytest.mark.parametrize("rule", ["chart/duplicate-entry", "skew/unknown-field"])
def test_only_helm_4_fails(rule: str, control_plane: ControlPlane, helm3: Path, helm4: Path, tmp_path: Path) -> None:
    oracle.prove(rule, control_plane, helm4, tmp_path)
    assert_passes_with_a_word(rule, oracle.Site(control_plane, helm3, tmp_path))


def test_only_helm_3_fails_on_a_duplicate(
    control_plane: ControlPlane, helm3: Path, helm4: Path, tmp_path: Path
) -> None:
    oracle.prove("chart/duplicate-object", control_plane, helm3, tmp_path)
    assert_passes_with_a_word("chart/duplicate-object", oracle.Site(control_plane, helm4, tmp_path))


def assert_passes_with_a_word(rule: str, site: oracle.Site) -> None:
    failing = pages.page(rule).failing
    with site:
        assert site.predict(failing).only(rule).level != "error"
        assert site.deploy(failing).succeeded


@pytest.mark.parametrize(("kibibytes", "level"), [(660, None), (740, "warning"), (820, "error")])
def test_a_stray_file_fills_the_record(
    kibibytes: int, level: str | None, control_plane: ControlPlane, helm3: Path, tmp_path: Path
) -> None:
    root = cli.write(tmp_path / "web", cli.chart({"backup.tgz": random.Random(0).randbytes(kibibytes * 1024)}))

    findings = cli.check(root).of("chart/release-too-large")

    assert [finding.level for finding in findings] == [level] * bool(level)
    assert all("backup.tgz" in finding.message for finding in findings)
    with oracle.Site(control_plane, helm3, tmp_path) as site:
        assert site.helm("install", site.release, root).succeeded == (level != "error")


def test_a_dormant_template_fails_once_it_is_on(control_plane: ControlPlane, helm: Path, tmp_path: Path) -> None:
    page = pages.page("skew/dormant-api")
    with oracle.Site(control_plane, helm, tmp_path) as site:
        finding = site.predict(page.failing).only(page.rule)
        setting = finding.message.split()[1].rstrip(",")
        assert site.deploy(page.failing).succeeded
        site.assert_fails(site.deploy(page.failing, "--set", setting), finding.outcome)
        assert site.deploy(page.fixed, "--set", setting).succeeded


def test_a_policy_for_a_removed_version_lets_all_in(control_plane: ControlPlane, helm4: Path, tmp_path: Path) -> None:
    both = example("---".join(POLICY.replace("VERSION", version) for version in ("v1beta1", "v1")))
    with oracle.Site(control_plane, helm4, tmp_path) as site:

        def is_denied(version: str) -> bool:
            budget = {"metadata": {"name": "web", "labels": {"judged-by": f"{site.namespace}-{version}"}}}
            try:
                control_plane.request(
                    "POST", f"/apis/policy/v1/namespaces/{site.namespace}/poddisruptionbudgets?dryRun=All", budget
                )
            except ApiError as error:
                return "denied request" in str(error)
            return False

        assert f"{site.namespace}-v1beta1 never matches" in site.predict(both).only("skew/dead-reference").message
        assert site.deploy(both).succeeded
        control_plane.wait_for("the living policy", lambda: is_denied("v1"))
        assert not is_denied("v1beta1")


def test_the_schemas_are_the_servers(control_plane: ControlPlane) -> None:
    assert_schemas_equal(control_plane)


def test_every_refusal_is_the_servers(control_plane: ControlPlane) -> None:
    assert_rejections_equal(control_plane)


class TestOnAnOldCluster:
    @pytest.fixture(scope="class")
    @staticmethod
    def plane() -> Iterator[ControlPlane]:
        with ControlPlane(OLD, f"{CONTROLLERS},horizontalpodautoscaling,statefulset") as plane:
            yield plane

    @pytest.fixture(scope="class", autouse=True)
    @staticmethod
    def autoscaler(plane: ControlPlane, helm3: Path, tmp_path_factory: pytest.TempPathFactory) -> oracle.Site:
        """Deployed first, since its controller takes 15 seconds to look at it."""
        site = oracle.Site(plane, helm3, tmp_path_factory.mktemp("autoscaler"))
        assert site.deploy(pages.page("skew/dead-reference").failing).succeeded
        return site

    def test_the_schemas_are_the_servers(self, plane: ControlPlane) -> None:
        assert_schemas_equal(plane)

    def test_every_refusal_is_the_servers(self, plane: ControlPlane) -> None:
        assert_rejections_equal(plane)

    def test_either_helm_fails_on_an_unknown_field(self, plane: ControlPlane, helm: Path, tmp_path: Path) -> None:
        oracle.prove("skew/unknown-field", plane, helm, tmp_path)

    def test_helm_refuses_an_unknown_field_once_its_crd_is_published(
        self, plane: ControlPlane, helm3: Path, tmp_path: Path
    ) -> None:
        definition = crds.crd(spec={"a": {"type": "object", "properties": crds.SPEC, "nullable": True}})
        plane.request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", read_all(definition)[0].value)
        plane.wait_for("its schema", lambda: "com.example.v1.Topic" in plane.get("/openapi/v2")["definitions"])

        def with_spec(spec: dict[str, Any]) -> Example:
            return Example({"crd.yaml": definition} | cli.chart({"templates/a.yaml": crds.resource(spec=spec)}, at="a"))

        with oracle.Site(plane, helm3, tmp_path) as site:
            finding = site.predict(with_spec({"b": 1})).only("skew/custom-resource")
            assert finding.level == "error"
            site.assert_fails(site.deploy(with_spec({"b": 1})), finding.outcome)
            assert site.deploy(with_spec({"a": {"b": 1}, "c": None})).succeeded

    @pytest.mark.parametrize(
        ("template", "level"),
        [(STATEFUL_SET % ("db", "other"), "error"), (STATEFUL_SET % ("a" * 56, "data"), "warning")],
        ids=["mount", "name"],
    )
    def test_a_stateful_set_is_accepted_and_gets_no_pods(
        self, template: str, level: str, plane: ControlPlane, helm3: Path, tmp_path: Path
    ) -> None:
        with oracle.Site(plane, helm3, tmp_path) as site:
            finding = site.predict(example(template)).only("chart/invalid-field")
            assert finding.level == level
            assert site.deploy(example(template)).succeeded
            plane.wait_for(
                "the refused Pod", lambda: any(rejections.is_in(finding.outcome, event) for event in site.events())
            )

    def test_an_autoscaler_does_not_find_its_target(self, plane: ControlPlane, autoscaler: oracle.Site) -> None:
        finding = autoscaler.predict(pages.page("skew/dead-reference").failing).only("skew/dead-reference")
        words = finding.outcome.removeprefix("FailedGetScale: ")
        plane.wait_for(words, lambda: any(words in event for event in autoscaler.events()))


def test_a_stored_manifest_blocks_the_release_after_the_removal(
    request: pytest.FixtureRequest, helm3: Path, helm4: Path, tmp_path: Path
) -> None:
    """Helm's record is carried from the old cluster to the new one, as an upgrade of the cluster would keep it."""
    page = pages.page("skew/stored-api")
    assert page.failing.before
    records = {}
    with ControlPlane(OLD) as old:
        for helm in (helm3, helm4):
            with oracle.Site(old, helm, tmp_path) as site:
                assert site.deploy(page.failing.before).succeeded
                records[helm] = old.get(f"/api/v1/namespaces/{site.namespace}/secrets/sh.helm.release.v1.web.v1")
                assert site.predict(page.fixed).of(page.rule) == []
                assert site.deploy(page.fixed).succeeded

    new: ControlPlane = request.getfixturevalue("control_plane")
    for helm, record in records.items():
        with oracle.Site(new, helm, tmp_path) as site:
            metadata = {key: record["metadata"][key] for key in ("name", "labels")}
            new.request("POST", f"/api/v1/namespaces/{site.namespace}/secrets", record | {"metadata": metadata})
            site.assert_fails(site.deploy(page.failing), site.predict(page.failing).only(page.rule).outcome)
            site.assert_fails(site.helm("uninstall", site.release), "failed to delete release")


def minor_of(plane: ControlPlane) -> int:
    return int(plane.version.split(".")[1])


def assert_rejections_equal(plane: ControlPlane) -> None:
    minor, namespace = minor_of(plane), plane.new_namespace()
    for body in rejections.sound_objects(minor):
        assert (rejections.predictions(body, minor), rejections.answer(plane, namespace, body)) == ([], "")

    count = rejections.compare(plane, minor, rejections.sample(minor))

    # A StatefulSet may be accepted, and only its Pods refused.
    assert set(count) <= {"caught", "both accept"}
    assert count["caught"] > 400


def assert_schemas_equal(plane: ControlPlane) -> None:
    """Every field of every served kind: its name, its type and the keys of a list."""
    minor, definitions = minor_of(plane), plane.get("/openapi/v2")["definitions"]
    kinds = {
        f"{kind['group']}/{kind['version']}/{kind['kind']}".lstrip("/"): definition
        for definition in definitions.values()
        for kind in definition.get("x-kubernetes-group-version-kind", ())
    }
    seen = set()

    def compare(ours: str, theirs: dict[str, Any]) -> None:
        name = theirs.get("$ref", "").rpartition("/")[2]
        theirs = definitions.get(name, theirs)
        if ours[:2] in ("[]", "{}"):
            compare(ours[2:], theirs["items" if ours[0] == "[" else "additionalProperties"])
        elif "/" not in ours:
            written = "quantity" if name.endswith(".Quantity") else theirs.get("format") or theirs.get("type")
            assert ours in ("any", {"byte": "bytes", "date-time": "time"}.get(written, written))
        elif ours not in seen:
            seen.add(ours)
            properties, shapes = theirs.get("properties", {}), schemas.fields(ours, minor)
            assert set(shapes) == set(properties), ours
            for key, shape in shapes.items():
                assert sorted(shape.keys) == sorted(keys_of(properties[key])), (ours, key)
                compare(shape.type, properties[key])

    for api in apis.served(minor):
        name = schemas.type_of(api.api_version, api.kind, minor)
        compare(name, kinds[name])
    assert len(seen) > 300


def keys_of(field: dict[str, Any]) -> list[str]:
    if "x-kubernetes-list-type" in field:
        return list(field.get("x-kubernetes-list-map-keys", ()))
    merges = "merge" in field.get("x-kubernetes-patch-strategy", "") and field.get("type") == "array"
    return [field["x-kubernetes-patch-merge-key"]] if merges and "x-kubernetes-patch-merge-key" in field else []

"""How Argo CD reads and deletes an object, and what the rules make of that."""

from pathlib import Path
from typing import Any

import pytest

from chartlint.deployers.argocd import ArgoCd
from chartlint.model.cluster import Answer
from chartlint.model.resource import Origin, Resource
from tests.support import cli, diffs
from tests.support.argocd import PRUNES, marks, runner, syncing
from tests.support.changes import KEEP, check_change, claim, manifest
from tests.support.rbac import thing
from tests.support.snapshots import marked, snapshot

YES, NO, UNKNOWN = Answer
HOOK, HELM_HOOK, OPTIONS = "argocd.argoproj.io/hook", "helm.sh/hook", "argocd.argoproj.io/sync-options"
FINALIZERS = ["resources-finalizer.argocd.argoproj.io/background"]
CRD = "CustomResourceDefinition"
READS_SECRET = "envFrom: [{secretRef: {name: db}}]"
WIDGETS = manifest(
    CRD,
    "widgets.example.com",
    rest="spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, "
    "served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}}]}",
    api_version="apiextensions.k8s.io/v1",
)


def annotated(annotations: dict[str, str], kind: str = "PersistentVolumeClaim") -> Resource:
    return Resource({"kind": kind, "metadata": {"name": "a", "annotations": annotations}}, Origin("a.yaml"))


def declaration(policy: dict[str, Any], finalizers: list[str] | None = None) -> Resource:
    return Resource({"metadata": {"finalizers": finalizers}, "spec": {"syncPolicy": policy}}, Origin("app.yaml"))


def chart(at: str = "web", **templates: str) -> dict[str, str | bytes | None]:
    return cli.chart({f"templates/{name}.yaml": text for name, text in templates.items()}, at)


def levels(report: cli.Report) -> list[tuple[str, str]]:
    return sorted((finding.rule, finding.level) for finding in report.findings)


@pytest.mark.parametrize(
    ("annotations", "phases"),
    [
        ({}, set()),
        ({HELM_HOOK: "pre-upgrade"}, {"PreSync"}),
        ({HELM_HOOK: "post-install, pre-delete"}, {"PostSync", "PreDelete"}),
        ({HELM_HOOK: "pre-install,post-delete", HOOK: "Sync"}, {"Sync", "PostDelete"}),
        ({HELM_HOOK: "pre-install", HOOK: "Skip"}, set()),
        ({HELM_HOOK: "crd-install"}, set()),
        ({HELM_HOOK: "test"}, None),
        ({HELM_HOOK: "pre-rollback"}, None),
        ({HELM_HOOK: "Pre-Install"}, None),
        ({HOOK: "presync"}, None),
    ],
)
def test_the_phases_of_an_object(annotations: dict[str, str], phases: set[str] | None) -> None:
    deployer = ArgoCd(declaration({}))
    read = deployer.read(annotated(annotations))

    assert (read and set(read.event_names)) == phases
    assert not read or deployer.read(read) is read


@pytest.mark.parametrize(
    ("policy", "annotations", "answer"),
    [
        (PRUNES, {"helm.sh/resource-policy": "keep"}, YES),
        (PRUNES, {OPTIONS: "Delete=false"}, YES),
        (PRUNES, {OPTIONS: "Validate=false, Prune=false"}, NO),
        (PRUNES, {OPTIONS: "Prune=confirm"}, UNKNOWN),
        (PRUNES | {"syncOptions": ["Prune=false"]}, {}, NO),
        (PRUNES | {"syncOptions": ["Prune=false"]}, {OPTIONS: "Prune=true"}, YES),
        ({"automated": {"prune": True, "enabled": False}}, {}, UNKNOWN),
        ({}, {}, UNKNOWN),
    ],
)
def test_what_a_sync_prunes(policy: dict[str, Any], annotations: dict[str, str], answer: Answer) -> None:
    now = declaration(policy)

    assert ArgoCd(now).prunes(annotated(annotations), now, lambda: NO) is answer


@pytest.mark.parametrize(
    ("finalizers", "resource", "answer"),
    [
        (FINALIZERS, annotated({OPTIONS: "Prune=false"}), YES),
        (FINALIZERS, annotated({OPTIONS: "Delete=false"}), NO),
        (FINALIZERS, annotated({"helm.sh/resource-policy": "keep"}), NO),
        (FINALIZERS, annotated({}, CRD), NO),
        ([], annotated({}), NO),
    ],
)
def test_what_a_removed_application_deletes(finalizers: list[str], resource: Resource, answer: Answer) -> None:
    assert ArgoCd(declaration({}, finalizers)).prunes(resource, None, lambda: YES) is answer


def test_what_fails_only_under_helm(tmp_path: Path) -> None:
    stays = "annotations: {helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-failed}"
    files = chart(
        crd=WIDGETS,
        widget=manifest("Widget", "a", api_version="example.com/v1"),
        hook=runner("Job", stays),
        test=manifest("ConfigMap", "test", "annotations: {helm.sh/hook: test}", "data: [a]"),
        lookup='{{ $_ := lookup "batch/v1beta1" "CronJob" "" "" }}',
        moving=manifest("ConfigMap", "a-{{ .Chart.Version }}", KEEP),
        twice=manifest("Secret", "a") + "---\n" + manifest("Secret", "a", rest="type: Opaque"),
    )
    cli.write(tmp_path, files)
    target = ("--kube-version", "1.34", "--helm-version", "3.19", "--jobs", "1")

    by_helm, by_argo = (cli.check(tmp_path, *target, "--deployer", name) for name in ("helm", "argocd"))

    assert [rule for rule, _ in levels(by_helm)] == [
        *("chart/duplicate-object", "chart/wrong-type", "keep/moving-name"),
        *("skew/crd-too-late", "skew/unserved-lookup", "upgrade/hook-exists"),
    ]
    assert levels(by_argo) == [("chart/duplicate-object", "warning")]


def test_a_pre_upgrade_hook_runs_at_the_first_sync(tmp_path: Path) -> None:
    job = runner("Job", "annotations: {helm.sh/hook: pre-upgrade}", spec="serviceAccountName: web")
    cli.write(tmp_path, syncing() | chart(job=job, account=manifest("ServiceAccount", "web")))

    finding = cli.check(tmp_path).only("rbac/hook-account")

    assert (finding.level, finding.at) == ("error", "web/templates/job.yaml:6")
    assert finding.message.startswith("the PreSync hook Job job runs as ServiceAccount web, which does not exist yet")
    assert finding.label == "no Pod can be created, so the first sync hangs"


def test_a_claim_is_never_advised_to_become_a_hook(tmp_path: Path) -> None:
    job = runner("Job", marks(hook="PreSync"), spec="volumes: [{name: a, persistentVolumeClaim: {claimName: data}}]")
    cli.write(tmp_path, syncing() | {"web/job.yaml": job, "web/claim.yaml": claim()})

    assert "hook" not in cli.check(tmp_path).only("reference/too-late").help


@pytest.mark.parametrize(
    ("user", "secret", "message"),
    [
        (runner("Deployment", container=READS_SECRET), marks(sync_wave="1"), "Deployment deployment in wave 0 needs"),
        (runner("Deployment", marks(sync_wave="1"), container=READS_SECRET), marks(sync_wave="1"), ""),
        (runner("Job", marks(hook="Sync", sync_wave="-1"), container=READS_SECRET), "", "the Sync hook Job job needs"),
        (runner("Job", marks(hook="Sync"), container=READS_SECRET), "", ""),
        (
            runner("Job", marks(hook="PostSync"), container=READS_SECRET),
            marks(hook="PreSync", hook_delete_policy="HookSucceeded"),
            "",
        ),
    ],
)
def test_the_order_of_plain_objects(tmp_path: Path, user: str, secret: str, message: str) -> None:
    cli.write(tmp_path, syncing() | {"web/user.yaml": user, "web/db.yaml": manifest("Secret", "db", secret)})

    found = [(finding.rule, finding.message[: len(message)]) for finding in cli.check(tmp_path).findings]

    assert found == [("reference/too-late", message)] * bool(message)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({}, [("upgrade/data-deleted", "error")]),
        ({"syncPolicy": {}}, [("upgrade/data-deleted", "warning")]),
        ({"syncPolicy": PRUNES | {"syncOptions": ["Prune=false"]}}, []),
    ],
)
def test_a_kept_claim_leaves_the_chart(tmp_path: Path, spec: dict[str, Any], expected: list[tuple[str, str]]) -> None:
    before = syncing(**spec) | chart(claim=claim(metadata=KEEP), other=manifest("Secret", "a"))

    report = check_change(tmp_path, before, {"web/templates/claim.yaml": None})
    [change] = diffs.diff(tmp_path)["changes"]

    assert levels(report) == expected
    topic = {"error": "deleted", "warning": "may be deleted"}[expected[0][1]] if expected else "kept"
    assert list(diffs.highlights(change)) == [topic]


@pytest.mark.parametrize(
    ("owners", "expected"),
    [
        (syncing(paths="web data"), []),
        (syncing() | syncing("data"), [("upgrade/object-moved", "warning")]),
    ],
)
def test_a_claim_moves_out_of_a_chart(tmp_path: Path, owners: cli.Files, expected: list[tuple[str, str]]) -> None:
    before = {**owners, **chart(claim=claim(), other=manifest("Secret", "a")), "data/b.yaml": manifest("Secret", "b")}

    report = check_change(tmp_path, before, {"web/templates/claim.yaml": None, "data/claim.yaml": claim()})

    assert levels(report) == expected


@pytest.mark.parametrize("finalizer", [True, False])
def test_an_application_is_removed(tmp_path: Path, finalizer: bool) -> None:
    others = syncing("data") | {"data/b.yaml": manifest("Secret", "b")}
    before = others | syncing(finalizer=finalizer) | chart(claim=claim(), crd=WIDGETS)

    found = check_change(tmp_path, before, {"apps/web.yaml": None}).of("upgrade/")

    message = "Application argocd/web is removed, and prunes PersistentVolumeClaim data with its 1Gi of data"
    assert [finding.message for finding in found] == [f"{message} (once it is pruned)"] * finalizer


def test_a_plain_hook_is_never_patched(tmp_path: Path) -> None:
    old, new = ({"web/job.yaml": runner("Job", marks(hook="PreSync"), image)} for image in "ab")

    assert check_change(tmp_path, syncing() | old, new).findings == []
    assert list(diffs.highlights(diffs.diff(tmp_path)["changes"][0]).values()) == [["Job job (PreSync)"]]


def test_a_crd_of_one_source_checks_the_objects_of_another(tmp_path: Path) -> None:
    widget = manifest("Widget", "a", rest="size: large", api_version="example.com/v1")
    files = syncing(paths="web data") | cli.chart({"crds/crd.yaml": WIDGETS}, "web") | {"data/a.yaml": widget}

    finding = cli.check(cli.write(tmp_path, files)).only("skew/custom-resource")

    assert (finding.level, [related.file for related in finding.related]) == ("error", ["web/crds/crd.yaml"])


@pytest.mark.parametrize(("options", "level"), [((), "warning"), (("FailOnSharedResource=true",), "error")])
def test_two_applications_render_one_object(tmp_path: Path, options: tuple[str, ...], level: str) -> None:
    owners = syncing("web", *options) | syncing("other", *options, paths="web")

    report = cli.check(cli.write(tmp_path, owners | chart(secret=manifest("Secret", "a"))), "--jobs", "1")

    assert levels(report) == [("upgrade/two-owners", level)]


@pytest.mark.parametrize("options", [(), ("RespectIgnoreDifferences=true",)])
def test_ignored_differences_are_synced_unless_they_are_respected(tmp_path: Path, options: tuple[str, ...]) -> None:
    target = "spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: deployment}}"
    files = chart(
        secret=manifest("Secret", "db", rest="stringData: {password: x{{ randAlphaNum 9 }} }"),
        deployment=runner("Deployment"),
        scaler=manifest("HorizontalPodAutoscaler", "a", rest=target, api_version="autoscaling/v2"),
    )
    ignored = [{"kind": "Secret", "name": "db"}, {"group": "apps", "kind": "Deployment"}]

    report = cli.check(cli.write(tmp_path, syncing("web", *options, ignoreDifferences=ignored) | files))

    assert levels(report) == [("upgrade/regenerated-secret", "warning"), ("upgrade/replicas-conflict", "warning")] * (
        not options
    )


def test_a_standalone_chart_with_its_hooks(tmp_path: Path) -> None:
    job = runner("Job", marks(hook="PreSync")).replace("name: job", "generateName: job-")
    cli.write(tmp_path, chart(job=job, once=runner("Job", "annotations: {helm.sh/hook: post-install}")))

    assert levels(cli.check(tmp_path)) == [("chart/invalid-field", "warning")]
    cli.write(tmp_path, {".chartlint.yaml": "version: 1\ndeployer: flux\noverrides: [{paths: web, deployer: argocd}]"})
    assert levels(cli.check(tmp_path)) == [("upgrade/hook-reruns", "note")]
    assert levels(cli.check(tmp_path, "--deployer", "helm")) == [("chart/invalid-field", "error")]


@pytest.mark.parametrize(("deployer", "expected"), [("flux", ["error"]), ("helm", []), ("argocd", [])])
def test_a_named_deployer_decides_what_only_flux_rejects(tmp_path: Path, deployer: str, expected: list[str]) -> None:
    cli.write(tmp_path, chart(twice=manifest("ConfigMap", "a", rest="data: {a: b, a: c}")))

    assert levels(cli.check(tmp_path, "--deployer", deployer)) == [("chart/duplicate-key", level) for level in expected]


@pytest.mark.parametrize(("tracked", "expected"), [("web:/Secret:shop/db", ["error"]), ("web:/Secret:other/db", [])])
def test_a_snapshot_loses_what_the_application_prunes(tmp_path: Path, tracked: str, expected: list[str]) -> None:
    live = marked(thing("v1", "Secret", "db", "shop"), {}, {"argocd.argoproj.io/tracking-id": tracked})
    taken = {"snapshot.json": snapshot(thing("v1", "Namespace", "shop"), live)}
    cli.write(tmp_path, syncing() | chart(user=runner("Deployment", container=READS_SECRET)) | taken)

    found = cli.check(tmp_path, "--snapshot", "snapshot.json").of("reference/missing-object")

    assert [finding.level for finding in found] == expected

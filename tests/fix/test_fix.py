"""`--fix` and `--diff`, through the command."""

import json
from pathlib import Path
from textwrap import dedent, indent

from tests.support.cli import Files, Run, chart, check, commit, git, run, write
from tests.support.fleet import NEW, OLD, cluster, kustomization, patch, release, source

FLUX = ("--flux-version", "2.8")
POD = {"restartPolicy": "Never", "containers": [{"name": "job", "image": "job"}]}


def fix(root: Path, *args: str) -> Run:
    result = run(root, "check", "--offline", "--jobs", "1", "--fix", *args)
    assert result.code in (0, 1), result.stderr
    return result


def texts(root: Path, files: Files) -> dict[str, str]:
    return {name: (root / name).read_bytes().decode() for name in files}


OVERLAY = """\
resources: [../base]
configurations: [names.yaml]
patches:
  - path: patch.yaml
  - target:
      group: helm.toolkit.fluxcd.io
      version: v2beta1 # of web
      kind: HelmRelease
      name: web
    patch: |
      - op: add
        path: /spec/chart/spec/valuesFile
        value: small.yaml
  - target:
      kind: HelmRelease
      version: v2beta1
    patch: |
      apiVersion: helm.toolkit.fluxcd.io/v2beta1
      kind: HelmRelease
      metadata: {name: all}
      spec: {maxHistory: 3}
configMapGenerator:
  - {name: values, namespace: apps, literals: ["values.yaml={}"]}
"""
NAMES = """\
nameReference:
  - kind: ConfigMap
    version: v1
    fieldSpecs:
      - path: spec/valuesFrom/name
        kind: HelmRelease
        version: v2beta1
"""
APPLIER = """\
  validation: client
  healthChecks:
    - {apiVersion: helm.toolkit.fluxcd.io/v2beta1, kind: HelmRelease, name: web, namespace: apps}
  patchesStrategicMerge:
    - apiVersion: helm.toolkit.fluxcd.io/v2beta1
      kind: HelmRelease
      metadata: {name: web, namespace: apps}
      spec:
        suspend: false # never here
"""
APPLIER_AFTER = """\
  healthChecks:
    - {apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, name: web, namespace: apps}
  patches:
    - patch: |
        apiVersion: helm.toolkit.fluxcd.io/v2
        kind: HelmRelease
        metadata: {name: web, namespace: apps}
        spec:
          suspend: false # never here
"""
VALUES_FROM = "  valuesFrom: [{kind: ConfigMap, name: values}]\n"


def test_an_object_moves_with_all_that_names_its_version(tmp_path: Path) -> None:
    before = cluster("prod", "2.8.1") | {
        "clusters/prod/apps.yaml": kustomization("apps", "./apps", APPLIER, "v1beta2"),
        "base/kustomization.yaml": "resources: [web.yaml]\n",
        "base/web.yaml": f"{source(version='v1beta2')}---\n{release('web', more=VALUES_FROM)}".replace("\n", "\r\n"),
        "apps/kustomization.yaml": OVERLAY,
        "apps/names.yaml": NAMES,
        "apps/patch.yaml": patch("web"),
        "retired/kustomization.yaml": "resources: [web.yaml]\npatches: [{path: patch.yaml}]\n",
        "retired/web.yaml": release("web"),
        "retired/patch.yaml": patch("web"),
    }
    overlay = OVERLAY.replace("      version: v2beta1\n", "").replace("v2beta1", "v2")
    after = before | {
        "clusters/prod/apps.yaml": kustomization("apps", "./apps", APPLIER_AFTER),
        "base/web.yaml": f"{source()}---\n{release('web', NEW, VALUES_FROM)}".replace("\n", "\r\n"),
        "apps/kustomization.yaml": overlay.replace("valuesFile", "valuesFiles").replace(
            " small", "\n          - small"
        ),
        "apps/names.yaml": NAMES.replace("        version: v2beta1\n", ""),
        "apps/patch.yaml": patch("web", NEW),
    }
    (write(tmp_path, before) / "base/web.yaml").chmod(0o751)
    commit(tmp_path)

    preview = fix(tmp_path, "--diff")
    assert (preview.code, preview.stderr, git(tmp_path, "status", "-s")) == (1, "would fix 3 findings in 5 files\n", "")
    (tmp_path / ".git/preview").write_bytes(preview.stdout.encode())
    git(tmp_path, "apply", ".git/preview")
    assert texts(tmp_path, after) == after

    git(tmp_path, "checkout", ".")
    (tmp_path / "base/web.yaml").chmod(0o751)
    assert fix(tmp_path).code == 0
    assert texts(tmp_path, after) == after
    assert (tmp_path / "base/web.yaml").stat().st_mode & 0o777 == 0o751
    assert fix(tmp_path).stderr == "nothing was fixed\n"


def test_a_failed_fix_costs_no_other(tmp_path: Path) -> None:
    # A patch in a quoted string cannot be edited, and would no longer select its object.
    inner = json.dumps(
        [{"op": "add", "path": "/spec/patches", "value": [{
            "target": {"kind": "HelmRelease", "version": "v2beta1", "name": "hidden"},
            "patch": '[{"op": "add", "path": "/spec/timeout", "value": "9m"}]',
        }]}]
    )  # fmt: skip
    files = cluster("prod", "2.8.1") | {
        "clusters/prod/kustomization.yaml": (
            "resources: [flux-system/gotk-components.yaml, flux-system/gotk-sync.yaml, apps.yaml]\n"
            f"patches: [{{target: {{name: apps}}, patch: '{inner}'}}]\n"
        ),
        "apps/all.yaml": "---\n".join([release("good"), release("invalid", more="  timeout: 1d\n"), release("hidden")]),
    }
    commit(tmp_path, files)
    result = fix(tmp_path)

    assert (tmp_path / "apps/all.yaml").read_text() == files["apps/all.yaml"].replace(OLD, NEW, 1)
    invalid, hidden, total = result.stderr.splitlines()
    assert invalid.startswith("not fixed: apps/all.yaml:11 [skew/flux-api]: it would give error[release/invalid-spec]")
    assert hidden.endswith("it would also change spec.timeout of HelmRelease apps/hidden")
    assert (total, result.code) == ("fixed 1 finding in 1 file", 1)
    assert "--fix can fix" not in result.stdout


def test_a_cluster_outside_the_named_paths_is_not_broken(tmp_path: Path) -> None:
    commit(tmp_path, cluster("new", "2.8.1") | cluster("old", "2.1.0") | {"apps/web.yaml": release("web")})
    result = fix(tmp_path, "clusters/new")
    assert "cannot be applied on Flux 2.1" in result.stderr
    assert git(tmp_path, "status", "-s") == ""


def test_what_must_not_be_written_is_not(tmp_path: Path) -> None:
    sops = "sops:\n  mac: ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]\n  version: 3.8.1\n"
    outside = write(tmp_path / "outside", {"far.yaml": release("far")})
    files = {
        "kustomization.yaml": "resources: [web.yaml, far.yaml, near.yaml]\npatches: [{path: secret.yaml}]\n",
        "web.yaml": release("web"),
        "secret.yaml": patch("web") + sops,
        "near.txt": release("near"),
    }
    root = write(tmp_path / "repository", files)
    (root / "near.yaml").symlink_to("near.txt")
    write(root, {"far.yaml": release("far", NEW)})
    (root / "loose.yaml").symlink_to(outside / "far.yaml")
    commit(root)

    assert "secret.yaml, which is encrypted with SOPS" in fix(root, *FLUX).stderr
    assert git(root, "status", "-s") == "M near.txt"
    assert (outside / "far.yaml").read_text() == release("far")


def test_no_move_without_knowing_the_flux(tmp_path: Path) -> None:
    write(tmp_path, {"web.yaml": release("web")})
    assert check(tmp_path).only("skew/flux-api").fix is None


def test_sources_and_stale_patches(tmp_path: Path) -> None:
    target = "  - target: {{kind: HelmRelease, version: v2beta1{}}}\n    path: patch.yaml\n"
    before = {
        "kustomization.yaml": "resources: [a.yaml, b.yaml, web.yaml]\npatches:\n"
        + target.format(", name: web")
        + target.format(""),
        "patch.yaml": patch("web", NEW),
        "a.yaml": source("oci://example.com/charts"),
        "b.yaml": source("https://kubernetes-charts.storage.googleapis.com/").replace("name: charts", "name: stable"),
        "web.yaml": release("web", NEW).replace("name: charts", "name: elsewhere"),
    }
    fix(write(tmp_path, before), *FLUX)
    assert texts(tmp_path, before) == before | {
        "kustomization.yaml": before["kustomization.yaml"].replace("v2beta1", "v2", 1),
        "a.yaml": before["a.yaml"] + "  type: oci\n",
        "b.yaml": source("https://charts.helm.sh/stable").replace("name: charts", "name: stable"),
    }


def test_every_format_tells_of_a_fix(tmp_path: Path) -> None:
    write(tmp_path, {"web.yaml": release("web", more="      valuesFile: a.yaml\n")})
    report = check(tmp_path, *FLUX)
    assert (report.only("skew/flux-api").fix, report.summary.fixable) == (f"migrate HelmRelease apps/web to {NEW}", 1)
    assert run(tmp_path, "check", "--offline", *FLUX).stdout.endswith("--fix can fix 1 finding; --diff shows how\n")

    sarif = json.loads(run(tmp_path, "check", "--offline", "--format", "sarif", *FLUX).stdout)
    ((change,),) = [
        result["fixes"][0]["artifactChanges"] for result in sarif["runs"][0]["results"] if "fixes" in result
    ]
    text = (tmp_path / change["artifactLocation"]["uri"]).read_text()
    for replacement in reversed(change["replacements"]):
        start, end = (
            len("".join(text.splitlines(True)[: replacement["deletedRegion"][f"{side}Line"] - 1]))
            + replacement["deletedRegion"][f"{side}Column"]
            - 1
            for side in ("start", "end")
        )
        text = text[:start] + replacement["insertedContent"]["text"] + text[end:]
    assert text == release("web", NEW, "      valuesFiles:\n        - a.yaml\n")


def test_standard_input_cannot_be_fixed(tmp_path: Path) -> None:
    result = run(tmp_path, "check", "--fix", "-", stdin=release("web"))
    assert (result.code, "not on standard input" in result.stderr) == (2, True)


def test_a_template_is_fixed_where_its_text_is_literal(tmp_path: Path) -> None:
    def budget(name: str, version: str, selector: str = "{matchLabels: {app: web}}") -> str:
        metadata = f"metadata:\n  name: {{{{ .Release.Name }}}}-{name}\n"
        return f"apiVersion: {version}\nkind: PodDisruptionBudget\n{metadata}spec:\n  selector: {selector}\n"

    before = {
        "templates/literal.yaml": "{{- if true }}\n" + budget("a", '"policy/v1beta1" # old') + "{{- end }}\n",
        "templates/computed.yaml": budget("b", '{{ print "policy/v1beta1" }}'),
        "templates/branches.yaml": (
            "{{- if false }}\napiVersion: policy/v1\n{{- else }}\n" + budget("d", "policy/v1beta1\n{{- end }}")
        ),
        "templates/empty.yaml": budget("c", "policy/v1beta1", "{}"),
        "templates/hpa.yaml": """\
apiVersion: autoscaling/v2beta1
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  maxReplicas: 2
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  metrics: [{type: Resource, resource: {name: cpu, targetAverageUtilization: 80}}]
""",
    }
    result = fix(write(tmp_path, chart(before)), "--kube-version", "1.29")
    literal = before["templates/literal.yaml"].replace("v1beta1", "v1")
    assert texts(tmp_path, before) == before | {"templates/literal.yaml": literal}
    assert "templates/computed.yaml:1 [skew/removed-api]: the template does not hold" in result.stderr


def test_a_built_in_object_takes_its_patch_target_along(tmp_path: Path) -> None:
    before = {
        "kustomization.yaml": dedent("""\
            resources: [job.json]
            namePrefix: my-
            patchesJson6902:
              - target: {group: batch, version: v1beta1, kind: CronJob, name: nightly}
                path: suspend.yaml
            """),
        "suspend.yaml": "- {op: add, path: /spec/suspend, value: true}\n",
        "job.json": json.dumps(
            {
                "apiVersion": "batch/v1beta1",
                "kind": "CronJob",
                "metadata": {"name": "nightly"},
                "spec": {"schedule": "@daily", "jobTemplate": {"spec": {"template": {"spec": POD}}}},
            },
            indent=2,
        ),
    }
    assert fix(write(tmp_path, before), "--kube-version", "1.29").code == 0
    assert texts(tmp_path, before) == {name: text.replace("v1beta1", "v1") for name, text in before.items()}


def test_a_named_path_is_fixed_alone_from_a_subdirectory_and_with_a_base(tmp_path: Path) -> None:
    shared = "  patches:\n    - target:\n        kind: HelmRelease\n{}      patch: |\n" + indent(patch("all"), " " * 8)
    before = cluster("prod", "2.6.0", shared.replace("{}", "        version: v2beta1\n")) | {
        "apps/one.yaml": release("one"),
        "apps/two.yaml": release("two"),
    }
    commit(tmp_path, before)
    assert fix(tmp_path / "apps", "one.yaml", "--base", "HEAD").stderr == "fixed 1 finding in 2 files\n"
    applier = cluster("prod", "2.6.0", shared.replace("{}", "").replace(OLD, NEW))
    assert texts(tmp_path, before) == before | applier | {"apps/one.yaml": release("one", NEW)}


def test_a_lost_field_is_fixed_in_the_patch_that_sets_it(tmp_path: Path) -> None:
    values = "  chart:\n    spec:\n      valuesFile: a.yaml # small\n"
    before = {
        "kustomization.yaml": "resources: [web.yaml]\npatches:\n  - patch: |\n"
        + indent(patch("web", NEW, values), " " * 6),
        "web.yaml": release("web", NEW),
    }
    fix(write(tmp_path, before), *FLUX)
    fixed = before["kustomization.yaml"].replace(
        "valuesFile: a.yaml # small", f"valuesFiles: # small\n{' ' * 14}- a.yaml"
    )
    assert texts(tmp_path, before) == before | {"kustomization.yaml": fixed}


def test_a_post_renderer_follows_the_object_of_a_local_chart(tmp_path: Path) -> None:
    renderer = """\
  postRenderers:
    - kustomize:
        patches:
          - target: {version: v1beta1, kind: PodDisruptionBudget, name: web}
            patch: '[{"op": "add", "path": "/spec/minAvailable", "value": 1}]'
"""
    source_ref = "{kind: GitRepository, name: flux-system, namespace: flux-system}"
    local = release("web", NEW, renderer).replace("{kind: HelmRepository, name: charts}", source_ref)
    budget = "apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: web}\n"
    before = {"apps/web.yaml": local, "web/templates/pdb.yaml": budget + "spec: {selector: {matchLabels: {a: b}}}\n"}
    commit(tmp_path, cluster("prod", "2.8.1") | chart(at="web") | before)
    fix(tmp_path, "--kube-version", "1.34")
    assert texts(tmp_path, before) == {name: text.replace("v1beta1", "v1") for name, text in before.items()}

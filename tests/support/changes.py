"""Small objects and HelmReleases, and the check of a change to them."""

from pathlib import Path

from tests.support import cli

KEEP = "annotations: {helm.sh/resource-policy: keep}"


def manifest(kind: str, name: str, metadata: str = "", rest: str = "", api_version: str = "v1") -> str:
    return f"apiVersion: {api_version}\nkind: {kind}\nmetadata:\n  name: {name}\n  {metadata}\n{rest}\n"


def claim(name: str = "data", metadata: str = "", size: str = "1Gi") -> str:
    spec = f"spec:\n  accessModes: [ReadWriteOnce]\n  resources:\n    requests:\n      storage: {size}"
    return manifest("PersistentVolumeClaim", name, metadata, spec)


def deployment(label: str = "web", name: str = "web") -> str:
    pod = f"    metadata:\n      labels:\n        app: {label}\n    spec: {{containers: [{{name: a, image: a}}]}}"
    spec = f"spec:\n  selector:\n    matchLabels:\n      app: {label}\n  template:\n{pod}"
    return manifest("Deployment", name, rest=spec, api_version="apps/v1")


def job(name: str, image: str, spec: str = "") -> str:
    pod = f"    spec:\n      restartPolicy: Never\n      containers:\n        - name: a\n          image: {image}"
    return manifest("Job", name, rest=f"spec:\n  {spec}\n  template:\n{pod}", api_version="batch/v1")


def mending_hook(resource: str, verb: str) -> str:
    """A pre-upgrade Job whose account may do that."""
    hook, rbac = "annotations: {helm.sh/hook: pre-upgrade}", "rbac.authorization.k8s.io/v1"
    pod = "{serviceAccountName: mend, restartPolicy: Never, containers: [{name: a, image: a}]}"
    binding = "roleRef: {kind: Role, name: mend}\nsubjects: [{kind: ServiceAccount, name: mend}]"
    documents = (
        manifest("ServiceAccount", "mend", hook),
        manifest(
            "Role", "mend", hook, f"rules: [{{apiGroups: ['*'], resources: [{resource}], verbs: [{verb}]}}]", rbac
        ),
        manifest("RoleBinding", "mend", hook, binding, rbac),
        manifest("Job", "mend", hook, f"spec: {{template: {{spec: {pod}}}}}", "batch/v1"),
    )
    return "---\n".join(documents)


def only_if(condition: str, text: str) -> str:
    return f"{{{{- if {condition} }}}}\n{text}{{{{- end }}}}\n"


def helm_release(name: str, *spec: str, chart: str = "app", metadata: str = "namespace: apps") -> str:
    source = "sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}"
    lines = ("interval: 10m", *spec, "chart:", "  spec:", f"    chart: ./charts/{chart}", f"    {source}")
    body = "spec:\n" + "\n".join(f"  {line}" for line in lines)
    return manifest("HelmRelease", name, metadata, body, "helm.toolkit.fluxcd.io/v2")


def bootstrap(cluster: str = "clusters/prod", prune: bool = True) -> dict[str, str]:
    """The entry point of a cluster that applies its own folder."""
    source = "spec: {interval: 1m, url: 'https://git.example.com/platform', ref: {branch: main}}"
    reference = "sourceRef: {kind: GitRepository, name: flux-system}"
    root = f"spec: {{interval: 1m, path: ./{cluster}, prune: {str(prune).lower()}, {reference}}}"
    documents = (
        manifest("GitRepository", "flux-system", "namespace: flux-system", source, "source.toolkit.fluxcd.io/v1"),
        manifest("Kustomization", "flux-system", "namespace: flux-system", root, "kustomize.toolkit.fluxcd.io/v1"),
        manifest("Namespace", "apps"),
    )
    return {f"{cluster}/flux-system/gotk-sync.yaml": "---\n".join(documents)}


def check_change(root: Path, before: cli.Files, after: cli.Files, *args: str) -> cli.Report:
    cli.commit(root, before)
    return cli.check(cli.write(root, after), "--base", "HEAD", "--jobs", "1", *args)


def hazards(report: cli.Report) -> list[tuple[str, str, str]]:
    """The findings on what a change does."""
    return [each for each in report.brief if each[0].startswith(("keep/", "upgrade/"))]

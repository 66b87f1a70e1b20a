"""The files of a small Flux repository, as text whose layout a test can hold on to."""

from textwrap import dedent

OLD, NEW = "helm.toolkit.fluxcd.io/v2beta1", "helm.toolkit.fluxcd.io/v2"


def release(name: str, version: str = OLD, more: str = "") -> str:
    return (
        dedent(f"""\
        apiVersion: {version}  # pinned
        kind: HelmRelease
        metadata: {{name: {name}, namespace: apps}}
        spec:
          interval: 5m
          chart:
            spec:
              chart: {name}
              sourceRef: {{kind: HelmRepository, name: charts}}
        """)
        + more
    )


def source(url: str = "https://example.com", version: str = "v1") -> str:
    head = f"apiVersion: source.toolkit.fluxcd.io/{version}\nkind: HelmRepository\n"
    return f"{head}metadata: {{name: charts, namespace: apps}}\nspec:\n  url: {url}\n"


def kustomization(name: str, path: str, more: str = "", version: str = "v1") -> str:
    head = f"apiVersion: kustomize.toolkit.fluxcd.io/{version}\nkind: Kustomization\n"
    spec = f"  interval: 5m\n  prune: true\n  path: {path}\n  sourceRef: {{kind: GitRepository, name: flux-system}}\n"
    return f"{head}metadata: {{name: {name}, namespace: flux-system}}\nspec:\n{spec}{more}"


def cluster(name: str, flux: str, more: str = "") -> dict[str, str]:
    repository = dedent("""\
        apiVersion: source.toolkit.fluxcd.io/v1
        kind: GitRepository
        metadata: {name: flux-system, namespace: flux-system}
        spec: {interval: 5m, url: "https://example.com/fleet"}
        ---
        """)
    return {
        f"clusters/{name}/flux-system/gotk-components.yaml": (
            f"# Flux Version: v{flux}\napiVersion: v1\nkind: Namespace\nmetadata: {{name: flux-system}}\n"
        ),
        f"clusters/{name}/flux-system/gotk-sync.yaml": repository + kustomization("flux-system", f"./clusters/{name}"),
        f"clusters/{name}/apps.yaml": kustomization("apps", "./apps", more),
    }


def patch(name: str, version: str = OLD, spec: str = "  timeout: 9m\n") -> str:
    return f"apiVersion: {version}\nkind: HelmRelease\nmetadata: {{name: {name}, namespace: apps}}\nspec:\n{spec}"

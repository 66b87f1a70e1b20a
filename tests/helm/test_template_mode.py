"""A render as plain `helm template` makes it."""

from pathlib import Path

from chartlint.helm.chart import load
from chartlint.helm.program import Helm
from chartlint.helm.renderer import Renderer
from chartlint.helm.request import RenderRequest
from chartlint.model.release import RenderOverrides
from chartlint.model.resource import Origin, Resource
from chartlint.model.semver import Version
from chartlint.model.target import Target
from chartlint.system.cache import Cache
from tests.support.cli import chart, write

TEMPLATE = """
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: seen}
    data:
      group: {{ .Capabilities.APIVersions.Has "policy/v1beta1" }}
      removed: {{ .Capabilities.APIVersions.Has "policy/v1beta1/PodDisruptionBudget" }}
      served: {{ .Capabilities.APIVersions.Has "policy/v1/PodDisruptionBudget" }}
      version: {{ .Capabilities.KubeVersion.GitVersion }}
      release: {{ .Release.IsInstall }} {{ .Release.IsUpgrade }} {{ .Release.Revision }}
      found: {{ len (lookup "v1" "Secret" "default" "db") }} {{ len (lookup "batch/v1beta1" "CronJob" "" "") }}
"""


def test_it_sees_no_cluster_and_no_earlier_release(helm: Path, tmp_path: Path) -> None:
    root = write(tmp_path, chart({"templates/seen.yaml": TEMPLATE}))
    secret = Resource({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}}, Origin("db.yaml"))
    request = RenderRequest(load(root, "web", root), "web", "default", is_template=True)
    renderer = Renderer(Helm.find(), Target(Version(1, 34, 2, "eks-49c6de4")), Cache(), 60)

    render = renderer.render(request.varied(RenderOverrides(revision=2, live=(secret,))))

    assert render.errors == ()
    assert render.resources[0].body["data"] == {
        "group": True,
        "removed": False,
        "served": True,
        "version": "v1.34.2",
        "release": "true false 1",
        "found": "0 0",
    }

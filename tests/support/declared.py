"""Small charts for the tests of the loaders of declared releases, and what those releases build."""

import pickle
from pathlib import Path

from chartlint.model.release import Release
from chartlint.model.semver import Version
from chartlint.model.target import Target
from chartlint.workspace.cluster import Task
from chartlint.workspace.loaders.declared.release import DeclaredRelease
from chartlint.workspace.tools import Settings
from chartlint.workspace.workspace import open_workspace
from tests.support import cli

DEPLOYMENT = """
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: {{ .Release.Name }}
    spec:
      selector:
        matchLabels: {app: {{ .Values.app }}}
      template:
        metadata:
          labels: {app: {{ .Values.app }}}
        spec:
          containers:
            - name: web
              image: web:1
              resources:
                limits:
                  memory: {{ .Values.memory }}
    """.replace("{{ .Values.app }}}", "{{ .Values.app }} }")
PVC = """
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
    """


def web(at: str, memory: str = "1Gi", more: cli.Files | None = None) -> dict[str, str | bytes | None]:
    files = {"templates/deployment.yaml": DEPLOYMENT, "values.yaml": f"app: web\nmemory: {memory}\n", **(more or {})}
    return cli.chart(files, at)


def declared(root: Path, files: cli.Files) -> list[Task]:
    """The tasks of declared releases, as a spawned worker gets them."""
    cli.commit(root, files)
    tasks = open_workspace([root], None, Settings(Target(Version(1, 34)), offline=True)).tasks
    return [task for task in pickle.loads(pickle.dumps(tasks)) if isinstance(task.input, DeclaredRelease)]


def only(root: Path, files: cli.Files) -> DeclaredRelease:
    ((_, release, _),) = declared(root, files)
    assert isinstance(release, DeclaredRelease)
    return release


def built(task: Task) -> Release:
    return task.cluster.build(task.input).release

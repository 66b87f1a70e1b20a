"""A small Flux repository with an error in each kind of file, so that a file that is misread changes the report."""

from tests.support import flux

CHART = """apiVersion: v2
name: web
version: 1.0.0
kubeVersion: ">=1.20.0-0"
dependencies:
  - name: db
    version: 1.x
    condition: db.enabled
"""
VALUES = """replicas: 2
port: 70000
budget: policy/v1beta1
labels:
  tier: front
db:
  enabled: true
"""
SERVICE = """apiVersion: v1
kind: Service
metadata:
  name: {{ include "web.name" . }}
  labels: {{- toYaml .Values.labels | nindent 4 }}
  annotations:
    note: {{ .Files.Get "files/note.txt" | trim }}
spec:
  ports:
    - port: {{ .Values.port }}
"""
BUDGET = """apiVersion: {{ .Values.budget }}
kind: PodDisruptionBudget
metadata:
  name: {{ .Release.Name }}-{{ .Chart.Name }}
spec:
  minAvailable: {{ .Values.replicas }}
"""
RELEASE = """apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: web
  namespace: apps
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/web
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
  values:
    replcas: 3
    labels:
      zone: ${ZONE}
"""
PATCH = """apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: web
  namespace: apps
spec:
  values:
    db:
      budget: policy/v1beta1
"""
CONFIG = """version: 1
rules:
  skew/removed-api: warning
"""
FILES: dict[str, str] = {
    **flux.bootstrap(),
    "clusters/prod/apps.yaml": flux.kustomization("apps", "./apps", postBuild={"substitute": {"ZONE": "north"}}),
    "apps/kustomization.yaml": "resources:\n  - namespace.yaml\n  - release.yaml\npatches:\n  - path: patch.yaml\n",
    "apps/namespace.yaml": flux.made("v1", "Namespace", "apps", ""),
    "apps/release.yaml": RELEASE,
    "apps/patch.yaml": PATCH,
    "charts/web/Chart.yaml": CHART,
    "charts/web/values.yaml": VALUES,
    "charts/web/values.schema.json": '{"properties": {"replicas": {"type": "integer"}}}\n',
    "charts/web/.helmignore": "*.bak\n",
    "charts/web/files/note.txt": "hello\n",
    "charts/web/templates/_helpers.tpl": '{{- define "web.name" }}{{ .Release.Name }}-front{{ end }}\n',
    "charts/web/templates/service.yaml": SERVICE,
    "charts/web/templates/budget.yaml": BUDGET,
    "charts/web/charts/db/Chart.yaml": "apiVersion: v2\nname: db\nversion: 1.0.0\n",
    "charts/web/charts/db/values.yaml": "budget: policy/v1\nreplicas: 1\n",
    "charts/web/charts/db/templates/budget.yaml": BUDGET,
    ".chartlint.yaml": CONFIG,
}

image:
  # Build it from webhook/Dockerfile and push it to a registry of your own.
  repository: chartlint
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# warn never denies; enforce denies on errors. A namespace's label chartlint/mode overrides it.
mode: warn
logLevel: info
fluxNamespace: flux-system

# The text of a .chartlint.yaml, and the files of its `customRules` by their paths. Both suit --set-file.
config: ""
customRules: {}

# What the API server does when no replica answers. With Fail, Flux's namespace is exempt too.
failurePolicy: Ignore
timeoutSeconds: 5
# The release's own namespace is always exempt.
exemptNamespaces: [kube-system, kube-public, kube-node-lease]

# Review each install and upgrade as Helm creates its release record.
releaseGate:
  enabled: true

rights:
  # Lets the webhook read every Secret, ConfigMap and workload in the cluster. Without that it cannot compare an
  # upgrade with the last revision, and so never denies for an immutable field or a deleted claim.
  readReleases: false
  # More rules for its ClusterRole, such as `get` on custom resources whose fields are immutable.
  extraRules: []

# Without cert-manager the chart makes a certificate for ten years, and keeps it across upgrades.
certManager:
  enabled: false
  # The default is a self-signed CA of the chart's own.
  issuerRef: {}

replicas: 2
disruptionBudget:
  enabled: true
autoscaling:
  enabled: false
  maxReplicas: 6
  targetCPUUtilization: 70
serviceMonitor:
  enabled: false
  labels: {}

resources:
  requests: {cpu: 200m, memory: 192Mi}
  limits: {memory: 512Mi}
priorityClassName: ""
nodeSelector: {}
tolerations: []

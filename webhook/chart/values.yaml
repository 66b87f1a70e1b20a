image:
  # The image of webhook/Dockerfile, in a registry that the cluster can pull from.
  repository: chartlint
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# warn never denies; enforce denies on errors. A namespace's label chartlint/mode overrides it.
mode: warn
logLevel: info
fluxNamespace: flux-system

# The text of a .chartlint.yaml, and the files of its `customRules` by their paths. Both work with --set-file.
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
  # true lets the webhook read every Secret, ConfigMap and workload in the cluster. With false it cannot compare an
  # upgrade with the last revision, so it lets one through that deletes a PVC or changes an immutable field.
  # Unset means false, and is rejected with mode enforce.
  readReleases: null
  # More rules for its ClusterRole, such as `get` on custom resources whose fields are immutable, or that are the
  # parameters of a ValidatingAdmissionPolicy.
  extraRules: []

# The secret in the webhook's path, by which it recognizes the API server. The default is a random one that is
# kept across upgrades. A tool that deploys by `helm template` gets a new one at each render, unless this is set.
pathSecret: ""

# Lets only these peers reach the webhook. It fails open if the API server is not among them.
networkPolicy:
  enabled: false
  # NetworkPolicy peers, such as {ipBlock: {cidr: 10.0.0.0/28}}.
  from: []

# Without cert-manager the chart creates a certificate for ten years, and keeps it across upgrades.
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

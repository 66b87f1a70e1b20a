{{- if and (eq .Values.mode "enforce") (not (kindIs "bool" .Values.rights.readReleases)) }}
{{- fail "mode=enforce needs rights.readReleases. With true the webhook may read every Secret, and denies an upgrade that deletes a PVC or changes an immutable field. With false it reads no Secret, and lets those through." }}
{{- end }}
{{- $name := include "chartlint.name" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  labels: {{- include "chartlint.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "chartlint.labels" . | nindent 4 }}
rules:
  # The path at which the API server calls it.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [{{ $name }}]
    verbs: [list, watch]
  # The installer's permissions, and what the requester may read.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # The mode of a namespace, and the accounts and roles that a release names.
  - apiGroups: [""]
    resources: [namespaces, serviceaccounts]
    verbs: [get, list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, clusterroles, rolebindings, roles]
    verbs: [get, list, watch]
  # The Flux objects that a HelmRelease names, and helm-controller's flags.
  - apiGroups: [helm.toolkit.fluxcd.io]
    resources: [helmreleases]
    verbs: [list, watch]
  - apiGroups: [source.toolkit.fluxcd.io]
    resources: [buckets, externalartifacts, gitrepositories, helmcharts, helmrepositories, ocirepositories]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [helm-controller]
    verbs: [list, watch]
  # The schemas of custom resources, what may change an object before it is validated, and whether a PVC can grow.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingadmissionpolicies, mutatingwebhookconfigurations]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get, list, watch]
  # The policies that a release's objects and Pods must pass.
  - apiGroups: [""]
    resources: [limitranges, resourcequotas]
    verbs: [list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [list, watch]
  {{- if .Values.rights.readReleases }}
  # The last record of a release, and the live objects that a finding is checked against.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [configmaps, persistentvolumeclaims, persistentvolumes, pods, resourcequotas, services]
    verbs: [get]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [get]
  - {apiGroups: [batch], resources: [jobs], verbs: [get]}
  - {apiGroups: [networking.k8s.io], resources: [ingressclasses], verbs: [get]}
  - {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [get]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [get]}
  - {apiGroups: [storage.k8s.io], resources: [csidrivers], verbs: [get]}
  # The custom resources that a release's objects may name.
  - {apiGroups: [cert-manager.io], resources: [clusterissuers, issuers], verbs: [get]}
  - {apiGroups: [external-secrets.io], resources: [clustersecretstores, secretstores], verbs: [get]}
  - {apiGroups: [gateway.networking.k8s.io], resources: [gatewayclasses, gateways], verbs: [get]}
  - {apiGroups: [postgresql.cnpg.io], resources: [clusters], verbs: [get]}
  {{- end }}
  {{- with .Values.rights.extraRules }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "chartlint.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}

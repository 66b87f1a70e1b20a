{{- /* The Secret is here because a new certificate and the CA bundle have to come from the same call. */}}
{{- $name := include "chartlint.name" . }}
{{- $tls := dict }}
{{- if not .Values.certManager.enabled }}
{{- $tls = (lookup "v1" "Secret" .Release.Namespace (printf "%s-tls" $name)).data | default dict }}
{{- if not (get $tls "ca.crt") }}
{{- $ca := genCA (printf "%s-ca" $name) 3650 }}
{{- $pair := genSignedCert $name nil (list (include "chartlint.host" .)) 3650 $ca }}
{{- $tls = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $pair.Cert) "tls.key" (b64enc $pair.Key) }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-tls
  labels: {{- include "chartlint.labels" . | nindent 4 }}
type: kubernetes.io/tls
data: {{- toYaml $tls | nindent 2 }}
---
{{- end }}
{{- $common := include "chartlint.webhook" (dict "root" . "ca" (get $tls "ca.crt") "path" (include "chartlint.path" .)) }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ $name }}
  labels: {{- include "chartlint.labels" . | nindent 4 }}
  {{- if .Values.certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ $name }}
  {{- end }}
webhooks:
  - name: flux.chartlint.internal
    {{- $common | nindent 4 }}
    rules:
      - apiGroups: [helm.toolkit.fluxcd.io, helm.fluxcd.io, flux.weave.works]
        apiVersions: ["*"]
        resources: [helmreleases]
        operations: [CREATE, UPDATE]
      - apiGroups: [source.toolkit.fluxcd.io]
        apiVersions: ["*"]
        resources: [buckets, gitrepositories, helmcharts, helmrepositories, ocirepositories]
        operations: [CREATE, UPDATE]
    {{- if semverCompare ">=1.28.0-0" .Capabilities.KubeVersion.Version }}
    # Skips the unchanged objects that Flux applies at each reconcile. The server checks this too.
    matchConditions:
      - name: spec-changes
        expression: >-
          object != null && !has(object.metadata.deletionTimestamp) &&
          (oldObject == null || object.metadata.generation != oldObject.metadata.generation)
    {{- end }}
  {{- if .Values.releaseGate.enabled }}
  - name: releases.chartlint.internal
    {{- $common | nindent 4 }}
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [secrets]
        operations: [CREATE]
    objectSelector:
      matchExpressions:
        - {key: owner, operator: In, values: [helm]}
        - {key: status, operator: In, values: [pending-install, pending-upgrade]}
  {{- end }}

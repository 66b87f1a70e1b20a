{{- define "chartlint.name" -}}
{{- ternary .Release.Name (printf "%s-chartlint" .Release.Name) (contains "chartlint" .Release.Name) | replace "." "-" | trunc 56 | trimSuffix "-" -}}
{{- end -}}

{{- define "chartlint.host" -}}
{{ include "chartlint.name" . }}.{{ .Release.Namespace }}.svc
{{- end -}}

{{- define "chartlint.selector" -}}
app.kubernetes.io/name: chartlint
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end -}}

{{- define "chartlint.labels" -}}
{{ include "chartlint.selector" . }}
app.kubernetes.io/version: {{ quote .Chart.AppVersion }}
{{- end -}}

{{/* Takes the root as `root`, and the CA in base64 as `ca`. */}}
{{- define "chartlint.webhook" -}}
{{- $values := .root.Values -}}
{{- $exempt := append $values.exemptNamespaces .root.Release.Namespace -}}
{{- if eq $values.failurePolicy "Fail" }}{{ $exempt = append $exempt $values.fluxNamespace }}{{ end -}}
admissionReviewVersions: [v1]
sideEffects: None
failurePolicy: {{ $values.failurePolicy }}
timeoutSeconds: {{ $values.timeoutSeconds }}
clientConfig:
  {{- with .ca }}
  caBundle: {{ . }}
  {{- end }}
  service:
    name: {{ include "chartlint.name" .root }}
    namespace: {{ quote .root.Release.Namespace }}
    path: /validate
namespaceSelector:
  matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ toJson (uniq $exempt) }}}
    - {key: chartlint/mode, operator: NotIn, values: ["off"]}
{{- end -}}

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

{{/* The server reads the path from the configuration, so a new one takes effect on both sides at once. */}}
{{- define "chartlint.path" -}}
{{- $secret := .Values.pathSecret -}}
{{- if not $secret -}}
{{- $live := lookup "admissionregistration.k8s.io/v1" "ValidatingWebhookConfiguration" "" (include "chartlint.name" .) -}}
{{- range $live.webhooks -}}
{{- $secret = dig "clientConfig" "service" "path" "" . | regexFind "[a-z0-9]{32,}$" -}}
{{- end -}}
{{- end -}}
/validate/{{ $secret | default (randAlphaNum 48 | lower) }}
{{- end -}}

{{/* Takes the root as `root`, the CA in base64 as `ca`, and the `path`. */}}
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
    path: {{ .path }}
namespaceSelector:
  matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ toJson (uniq $exempt) }}}
    - {key: chartlint/mode, operator: NotIn, values: ["off"]}
{{- end -}}

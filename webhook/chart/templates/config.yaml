{{- if .Values.config }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "chartlint.name" . }}
  labels: {{- include "chartlint.labels" . | nindent 4 }}
data:
  config: {{ toJson .Values.config }}
  {{- range $index, $path := keys .Values.customRules | sortAlpha }}
  rules-{{ $index }}: {{ get $.Values.customRules $path | toJson }}
  {{- end }}
{{- end }}

{{- $policy := .Values.networkPolicy | default dict }}
{{- if $policy.enabled }}
{{- if not $policy.from }}
{{- fail "networkPolicy.enabled needs networkPolicy.from: the API server's addresses, and Prometheus if it scrapes the webhook" }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "chartlint.name" . }}
  labels: {{- include "chartlint.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "chartlint.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from: {{ toJson $policy.from }}
      ports:
        - {protocol: TCP, port: https}
{{- end }}

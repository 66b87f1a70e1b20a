{{- $name := include "chartlint.name" . }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "chartlint.labels" . | nindent 4 }}
spec:
  selector: {{- include "chartlint.selector" . | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: https}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  labels: {{ include "chartlint.labels" . | fromYaml | merge (deepCopy .Values.serviceMonitor.labels) | toJson }}
spec:
  selector:
    matchLabels: {{- include "chartlint.selector" . | nindent 6 }}
  endpoints:
    - port: https
      scheme: https
      tlsConfig:
        serverName: {{ include "chartlint.host" . }}
        ca:
          secret: {name: {{ $name }}-tls, key: ca.crt}
{{- end }}

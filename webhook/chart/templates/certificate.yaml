{{- if .Values.certManager.enabled }}
{{- $name := include "chartlint.name" . }}
{{- if not .Values.certManager.issuerRef }}
# A CA that outlives the server's certificate, so that the bundle stays valid while replicas pick up a new one.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}-root
  labels: {{- include "chartlint.labels" . | nindent 4 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}-ca
  labels: {{- include "chartlint.labels" . | nindent 4 }}
spec:
  isCA: true
  commonName: {{ $name }}-ca
  secretName: {{ $name }}-ca
  duration: 87600h
  issuerRef: {name: {{ $name }}-root}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}
  labels: {{- include "chartlint.labels" . | nindent 4 }}
spec:
  ca: {secretName: {{ $name }}-ca}
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}
  labels: {{- include "chartlint.labels" . | nindent 4 }}
spec:
  secretName: {{ $name }}-tls
  dnsNames: [{{ include "chartlint.host" . }}]
  issuerRef: {{ toJson (.Values.certManager.issuerRef | default (dict "name" $name)) }}
{{- end }}

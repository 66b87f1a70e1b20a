{{- $name := include "chartlint.name" . }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "chartlint.labels" . | nindent 4 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- include "chartlint.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "chartlint.labels" . | nindent 8 }}
      annotations:
        # The config is read at the start, so a change has to replace the Pods.
        checksum/config: {{ list .Values.config .Values.customRules | toJson | sha256sum | quote }}
    spec:
      serviceAccountName: {{ $name }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: chartlint
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --host=0.0.0.0
            - --port=8443
            - --tls-cert=/tls/tls.crt
            - --tls-key=/tls/tls.key
            - --mode={{ .Values.mode }}
            - --webhook-configuration={{ $name }}
            - --flux-namespace={{ .Values.fluxNamespace }}
            - --log-level={{ .Values.logLevel }}
            {{- if .Values.config }}
            - --config=/config/.chartlint.yaml
            {{- end }}
          ports:
            - {name: https, containerPort: 8443}
          startupProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # The API server still calls a Pod for a moment after the Pod starts to terminate.
            preStop:
              exec: {command: [sleep, "5"]}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
            {{- if .Values.config }}
            - {name: config, mountPath: /config, readOnly: true}
            {{- end }}
      volumes:
        - name: tls
          secret: {secretName: {{ $name }}-tls}
        {{- if .Values.config }}
        - name: config
          configMap:
            name: {{ $name }}
            items:
              - {key: config, path: .chartlint.yaml}
              {{- range $index, $path := keys .Values.customRules | sortAlpha }}
              - {key: rules-{{ $index }}, path: {{ quote $path }}}
              {{- end }}
        {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "chartlint.selector" . | nindent 14 }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations: {{ toJson . }}
      {{- end }}

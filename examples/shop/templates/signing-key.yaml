{{- $name := include "shop.signingKey" . }}
{{- $stored := lookup "v1" "Secret" .Release.Namespace $name }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  annotations:
    helm.sh/resource-policy: keep
data:
  SIGNING_KEY: {{ dig "data" "SIGNING_KEY" (randAlphaNum 32 | b64enc) $stored }}

# `unseen` is a random sample of the stable charts that install on Kubernetes 1.34 and have no dependencies.
tuned:
  argoproj+argo-helm:
  - charts/argo-events
  - charts/argo-rollouts
  - charts/argo-workflows
  elastisys+compliantkubernetes-apps:
  - helmfile.d/upstream/minio/minio
  - helmfile.d/upstream/kubereboot/kured
  - helmfile.d/upstream/opensearch-project/opensearch
  - helmfile.d/upstream/open-policy-agent-gatekeeper/gatekeeper
  - helmfile.d/upstream/kubernetes-metrics-server/metrics-server
  - helmfile.d/upstream/kubernetes-external-dns/external-dns
  - helmfile.d/upstream/dexidp/dex
  - helmfile.d/upstream/vmware-tanzu/velero
  - helmfile.d/upstream/jetstack/cert-manager
  - helmfile.d/upstream/crossplane-stable/crossplane
  - helmfile.d/upstream/opensearch-project/opensearch-dashboards
  - helmfile.d/upstream/aquasecurity/trivy-operator
  grafana+helm-charts:
  - charts/agent-operator
  - charts/loki-distributed
  - charts/promtail
  - charts/snyk-exporter
  prometheus-community+helm-charts:
  - charts/prometheus-conntrack-stats-exporter
  - charts/prometheus-druid-exporter
  - charts/prometheus-elasticsearch-exporter
  - charts/prometheus-memcached-exporter
  - charts/prometheus-mongodb-exporter
  - charts/prometheus-node-exporter
  - charts/prometheus-rabbitmq-exporter
  - charts/prometheus-redis-exporter
  - charts/prometheus-smartctl-exporter
  - charts/prometheus-snmp-exporter
  - charts/prometheus-yet-another-cloudwatch-exporter
unseen:
  helm+charts:
  - stable/acs-engine-autoscaler
  - stable/elasticsearch
  - stable/elasticsearch-exporter
  - stable/factorio
  - stable/fluent-bit
  - stable/goldpinger
  - stable/helm-exporter
  - stable/hl-composer
  - stable/inbucket
  - stable/karma
  - stable/kube-slack
  - stable/kured
  - stable/nats
  - stable/nfs-server-provisioner
  - stable/oauth2-proxy
  - stable/openiban
  - stable/percona
  - stable/pgadmin
  - stable/prometheus-nats-exporter
  - stable/prometheus-snmp-exporter
  - stable/rookout
  - stable/schema-registry-ui
  - stable/selenium
  - stable/sysdig
  - stable/tensorflow-notebook
  - stable/tensorflow-serving
  - stable/tomcat
  - stable/traefik
  - stable/unifi
  - stable/verdaccio

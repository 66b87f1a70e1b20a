# Each `unseen` set is a random sample that chartlint had not explored when it was first measured.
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
unseen-1:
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
unseen-2:
  christianhuth+helm-charts:
  - charts/audiobookshelf
  - charts/bindy
  - charts/cluster-api-visualizer
  - charts/dns-exporter
  - charts/dnsbl-exporter
  - charts/etcd-defrag
  - charts/kubedoom
  - charts/nextcloud-exporter
  - charts/priority-classes
  - charts/promlens
  - charts/shlink-web
  - charts/skooner
  cmu-sei+helm-charts:
  - charts/cubespace-client
  - charts/cubespace-server
  - charts/gamebrain
  - charts/identity
  - charts/player
  - charts/staticweb
  - charts/steamfitter
  - charts/topomojo
  - charts/webmail
  fmidev+helm-charts:
  - charts/fmi-himan
  - charts/fmi-radon
  - charts/fmi-rpm-repo-api
  philips-software+helm-charts:
  - charts/common-bootstrap
  - charts/crossplane-functions
  scalar-labs+helm-charts:
  - charts/scalardb-analytics-postgresql
  - charts/schema-loading
  subshell+helm-charts:
  - charts/planr-tools
  - charts/sophora-importer
unseen-3:
  christianhuth+helm-charts:
  - charts/argocd-metrics-server
  - charts/gateway-api-crds
  - charts/github-exporter
  - charts/goldpinger
  - charts/keycloak-mcp-server
  - charts/kubenav
  - charts/kubevirt-cloud-controller-manager
  - charts/kubevirt-manager
  - charts/mailcow-exporter
  - charts/maildev
  - charts/mcp-for-argocd
  - charts/netbird-reverse-proxy
  - charts/netcupscp-exporter
  - charts/node-access
  - charts/ntp-exporter
  - charts/popeye
  - charts/prometheus-pve-exporter
  - charts/proxysql
  - charts/sloop
  - charts/syncserver
  - charts/timetagger
  cmu-sei+helm-charts:
  - charts/alloy
  - charts/appmailrelay
  - charts/blueprint
  - charts/caster
  - charts/cite
  - charts/code-server
  - charts/gallery
  - charts/gameboard
  - charts/lrsql
  - charts/mattermost-team-edition
  - charts/mkdocs-material
  - charts/moodle
  - charts/osticket
  fmidev+helm-charts:
  - charts/fmi-harpvis
  - charts/fmi-job-service-account
  - charts/fmi-obsapi
  - charts/fmi-snwc-bc
  - charts/geoweb-cap-backend
  - charts/geoweb-frontend
  - charts/geoweb-location-backend
  - charts/geoweb-opmet-backend
  - charts/geoweb-presets-backend
  - charts/geoweb-taf-backend
  - charts/geoweb-warnings-backend
  - charts/smartmet-server
  - charts/smartmetserver
  philips-software+helm-charts:
  - charts/agentgateway-bootstrap
  - charts/centcom-satellite
  - charts/cloudnative-pg-operator
  scalar-labs+helm-charts:
  - charts/envoy
  - charts/scalar-admin-for-kubernetes
  - charts/scalar-manager
  - charts/scalardb-analytics-server
  - charts/scalardb-graphql
  subshell+helm-charts:
  - charts/artifactory-cleanup
  - charts/gateway
  - charts/sophora-export-job
  - charts/sophora-import-job
  - charts/sophora-media-finder
  - charts/sophora-server
  - charts/sophora-ugc
  - charts/sophora-ugc-proxy
unseen-4:
  FairwindsOps+charts:
  - incubator/basic-demo
  - incubator/capsize
  - incubator/clamav
  - incubator/custom-iptables
  - incubator/datadog-apm
  - incubator/fairwinds-metrics
  - incubator/github-prometheus-exporter
  - incubator/kubebench
  - incubator/letsencrypt-setup
  - incubator/load-generator
  - incubator/logentries
  - incubator/oom-event-generator
  - incubator/skopeo-sync
  - incubator/stackdriver-metrics-adapter
  - incubator/vault-token-injector
  aws+eks-charts:
  - stable/appmesh-controller
  - stable/appmesh-grafana
  - stable/appmesh-spire-agent
  - stable/aws-efa-k8s-device-plugin
  - stable/aws-for-fluent-bit
  deliveryhero+helm-charts:
  - stable/aws-s3-proxy
  - stable/aws-service-quotas-exporter
  - stable/aws-storage-class
  - stable/backstage
  - stable/backstage-mono
  - stable/cluster-overprovisioner
  - stable/cortex-gateway
  - stable/datadog-controller
  - stable/field-exporter
  - stable/k8s-cloudwatch-adapter
  - stable/k8s-event-logger
  - stable/labelsmanager-controller
  - stable/node-local-dns
  - stable/node-problem-detector
  - stable/postgres-controller
  - stable/prometheus-aws-health-exporter
  - stable/prometheus-aws-limits-exporter
  - stable/prometheus-cloudflare-exporter
  - stable/prometheus-locust-exporter
  - stable/prometheus-new-relic-app-exporter
  - stable/prometheus-new-relic-exporter
  - stable/prometheus-soti-mobicontrol-exporter
  - stable/prometheus-statsd-exporter
  - stable/service-account
  - stable/toxiproxy
  - stable/wiremock
  wiremind+wiremind-helm-charts:
  - charts/chartreuse
  - charts/containerd-registry-config
  - charts/csi-driver-host-path
  - charts/dex-k8s-authenticator
  - charts/external-secrets-kit
  - charts/grafana-pdf-export
  - charts/karma
  - charts/nginx
  - charts/orc
  - charts/pghoard
  - charts/postgresql
  - charts/prometheus-openstack-exporter
  - charts/registry
  - charts/scrapoxy
unseen-5:
  FairwindsOps+charts:
  - incubator/autospotting
  - incubator/imagepullsecret-deploy
  - incubator/opa
  - incubator/route53sync
  - incubator/timescale
  - incubator/yelb
  - stable/astro
  - stable/aws-iam-authenticator
  - stable/ecr-cleanup
  - stable/gemini
  - stable/gke-node-termination-handler
  - stable/helm-release-pruner
  - stable/polaris
  - stable/rbac-manager
  aws+eks-charts:
  - stable/appmesh-gateway
  - stable/appmesh-inject
  - stable/appmesh-jaeger
  - stable/appmesh-prometheus
  - stable/appmesh-spire-server
  - stable/aws-cloudwatch-metrics
  - stable/aws-dranet
  - stable/aws-sigv4-proxy-admission-controller
  - stable/aws-vpc-cni
  - stable/cni-metrics-helper
  deliveryhero+helm-charts:
  - stable/aws-ebs-csi-driver
  - stable/aws-service-events-exporter
  - stable/cloudhealth-collector
  - stable/dregsy
  - stable/gripmock
  - stable/hoppscotch
  - stable/killgrave
  - stable/kube-bench
  - stable/kube-downscaler
  - stable/kubecost-reports-exporter
  - stable/locust
  - stable/metabase
  - stable/mlflow
  - stable/net-exporter
  - stable/newrelic-controller
  - stable/pg-repack-scheduler
  - stable/priority-class
  - stable/prometheus-aws-costs-exporter
  - stable/prometheus-k8s-events-exporter
  - stable/prometheus-sentry-exporter
  - stable/prometheus-spot-termination-exporter
  - stable/rds-downscaler
  - stable/superset
  wiremind+wiremind-helm-charts:
  - charts/buildkitd
  - charts/cerebro
  - charts/clamav
  - charts/cluster-manager
  - charts/dex
  - charts/docker-hub-rate-limit-exporter-chart
  - charts/druid-tasks-exporter
  - charts/elasticsearch
  - charts/keycloak-operator
  - charts/kibana
  - charts/koherence
  - charts/marge-bot
  - charts/ovh-exporter
  - charts/postgres-operator
  - charts/prometheus-safety-exporter
  - charts/pypi
  - charts/sshd
  - charts/syslog-ng
  - charts/wiremind-baremetal

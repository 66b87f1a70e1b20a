version: 1
target:
  kubernetes: 1.30
  flux: ["2.7"]
  helm: 3.19
rules:
  keep: off
  keep/moving-name: on
  custom/replicas: note
exclude: [skipped/]
crds: crds.yaml
apis: [monitoring.coreos.com/v1/ServiceMonitor]
mirrors: [mirror]
customRules: [rules.yaml]
consumers:
  - name: the scaler
    image: {name: acme/scaler, since: 1.0.0, before: 1.10, argument: --budgets}
    chart: {name: scaler, since: 1.0.0, before: 2.0.0, switch: budgets.enabled}
    needs: [{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, stored: false}]
    level: warning
    outcome: failed to list budgets
    help: move to 1.10
    source: main.go
overrides:
  - paths: [web]
    target: {kubernetes: [1.24, v1.31.2-eks-49c6de4]}
    rules: {skew/removed-api: warning}
    values:
      default: []
      production: [production.yaml]

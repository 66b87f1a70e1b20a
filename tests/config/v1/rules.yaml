version: 1
rules:
  - id: custom/replicas
    level: warning
    match:
      kinds: [Deployment]
      groups: [apps]
      names: ["scal*"]
      labels: {tier: "*"}
    schema:
      $defs:
        several: {minimum: 2}
      properties:
        spec:
          properties:
            replicas: {$ref: "#/$defs/several"}
    message: it must outlive a node
    help: run two

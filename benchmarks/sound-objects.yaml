# Objects that every API server from 1.21 on accepts, if it serves their version. Between them they have the fields
# that chartlint validates; refusals.py spoils those one at a time.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {app.kubernetes.io/name: web}
  annotations: {example.com/Note: any text}
spec:
  replicas: 2
  minReadySeconds: 5
  progressDeadlineSeconds: null
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 25%}}
  selector:
    matchLabels: {app: web}
    matchExpressions: [{key: tier, operator: In, values: [front]}, {key: canary, operator: DoesNotExist}]
  template:
    metadata:
      labels: {app: web, tier: front}
      annotations: {checksum/config: abc}
    spec:
      restartPolicy: Always
      serviceAccountName: web
      priorityClassName: high
      hostname: web
      subdomain: web
      hostNetwork: true
      dnsPolicy: None
      dnsConfig: {nameservers: [192.0.2.1]}
      nodeSelector: {kubernetes.io/os: linux}
      securityContext:
        {runAsUser: 1, runAsGroup: 1, fsGroup: 1, fsGroupChangePolicy: Always, seccompProfile: {type: RuntimeDefault}}
      tolerations:
        - {key: a, operator: Equal, value: b, effect: NoExecute, tolerationSeconds: 5}
        - {operator: Exists, value: ""}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchExpressions: [{key: disk, operator: Exists, values: []}]}}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, podAffinityTerm: {topologyKey: zone, labelSelector: {matchLabels: {app: web}}}}
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}
      initContainers:
        - name: setup
          image: setup
          readinessProbe: null
          securityContext: {allowPrivilegeEscalation: false, privileged: false}
      containers:
        - name: web
          image: web
          imagePullPolicy: Always
          terminationMessagePolicy: File
          ports: [{name: http, containerPort: 80, hostPort: 80, protocol: TCP}]
          env:
            - {name: A, value: a}
            - {name: B, value: "", valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: C, valueFrom: {secretKeyRef: {name: a, key: a}, configMapKeyRef: null}}
            - {name: D, valueFrom: {configMapKeyRef: {name: a, key: a}}}
          envFrom: [{configMapRef: {name: a}, secretRef: null}, {secretRef: {name: a}}]
          resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {cpu: 1, memory: 2e9, example.com/gpu: 1}}
          livenessProbe: {httpGet: {port: http, scheme: HTTP}, successThreshold: 1, periodSeconds: 5, exec: null}
          readinessProbe: {tcpSocket: {port: 80}, initialDelaySeconds: 1, timeoutSeconds: 1, failureThreshold: 1}
          startupProbe: {exec: {command: ["true"]}, successThreshold: 1}
          lifecycle: {preStop: {exec: {command: ["true"]}}}
          securityContext: {privileged: true, runAsUser: 0, runAsGroup: 0}
          volumeMounts:
            - {name: config, mountPath: /config, subPath: a, subPathExpr: ""}
            - {name: host, mountPath: /host, mountPropagation: Bidirectional, subPathExpr: a}
      volumes:
        - {name: config, emptyDir: null, configMap: {name: a, defaultMode: 420, items: [{key: a, path: a, mode: 420}]}}
        - {name: secret, secret: {secretName: a, defaultMode: 420}}
        - {name: projected, projected: {defaultMode: 420, sources: []}}
        - {name: claim, persistentVolumeClaim: {claimName: a}}
        - {name: host, hostPath: {path: /a, type: Directory}}
        - {name: nfs, nfs: {server: a, path: /a}}
        - {name: csi, csi: {driver: csi.example.com}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  serviceName: db
  podManagementPolicy: Parallel
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Delete}
  updateStrategy: {type: OnDelete, rollingUpdate: null}
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      restartPolicy: Always
      activeDeadlineSeconds: null
      containers: [{name: db, image: db, volumeMounts: [{name: data, mountPath: /data}]}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  updateStrategy: {type: OnDelete}
  selector: {matchLabels: {app: agent}}
  template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: agent, image: agent}]}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: rolling}
spec:
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 1, maxSurge: 0}}
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      activeDeadlineSeconds: null
      runtimeClassName: gvisor
      hostAliases: [{ip: 192.0.2.1, hostnames: [a]}]
      securityContext: {seccompProfile: {type: Localhost, localhostProfile: a.json}}
      containers:
        - {name: agent, image: agent, resources: {requests: {example.com/gpu: 1}, limits: {example.com/gpu: 1}}}
      volumes: [{name: both, projected: {sources: [{secret: {name: a}}, {configMap: {name: a}}]}}]
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: set}
spec:
  selector: {matchLabels: {app: set}}
  template: {metadata: {labels: {app: set}}, spec: {containers: [{name: set, image: set}]}}
---
apiVersion: v1
kind: Pod
metadata: {name: probe}
spec:
  restartPolicy: Never
  containers: [{name: probe, image: probe, volumeMounts: [{name: tmp, mountPath: /tmp}]}]
  volumes: [{name: tmp}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  parallelism: 1
  completions: 1
  backoffLimit: 1
  activeDeadlineSeconds: 60
  selector: null
  template: {spec: {restartPolicy: Never, containers: [{name: task, image: task}]}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: cleanup}
spec:
  schedule: "*/5 0-23 1,31 jan 0"
  timeZone: UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec: {selector: null, template: {spec: {restartPolicy: OnFailure, containers: [{name: task, image: task}]}}}
---
apiVersion: batch/v1beta1
kind: CronJob
metadata: {name: cleanup}
spec:
  schedule: "@daily"
  jobTemplate: {spec: {template: {spec: {restartPolicy: OnFailure, containers: [{name: task, image: task}]}}}}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec: {minReplicas: 2, maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  maxReplicas: 3
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70, averageValue: null}}}
    - {type: Pods, pods: {metric: {name: a}, target: {type: AverageValue, averageValue: 1}}}
    - {type: External, external: {metric: {name: a, selector: {matchLabels: {a: b}}}, target: {type: Value, value: 1}}}
    - type: Object
      object: {metric: {name: a}, describedObject: {kind: Service, name: a}, target: {type: Value, value: 1}}
---
apiVersion: autoscaling/v2beta2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  maxReplicas: 3
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec:
  minAvailable: 50%
  maxUnavailable: null
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: {matchLabels: {app: web}}
---
apiVersion: policy/v1beta1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  type: LoadBalancer
  clusterIP: ""
  sessionAffinity: ClientIP
  externalTrafficPolicy: Cluster
  internalTrafficPolicy: Cluster
  ipFamilyPolicy: SingleStack
  externalIPs: [192.0.2.1]
  loadBalancerClass: example.com/lb
  allocateLoadBalancerNodePorts: true
  loadBalancerSourceRanges: [192.0.2.0/24]
  selector: {app: web}
  ports: [{name: http, port: 80, targetPort: http, protocol: TCP, nodePort: 30080}, {name: dns, port: 53}]
---
apiVersion: v1
kind: Service
metadata: {name: headless}
spec: {clusterIP: None, externalTrafficPolicy: null}
---
apiVersion: v1
kind: Service
metadata: {name: outside}
spec: {type: ExternalName, externalName: example.com.}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, annotations: {kubernetes.io/ingress.class: null}}
spec:
  tls: [{hosts: ["*.example.com"], secretName: web}]
  rules:
    - host: web.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {name: http, number: 0}}, resource: null}}
          - {path: /a, pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: classed, annotations: {}}
spec: {ingressClassName: nginx, defaultBackend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: nginx}
spec: {controller: example.com/nginx}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web}
spec:
  podSelector: {matchLabels: {app: web}}
  policyTypes: [Ingress]
  ingress: [{ports: [{port: 80, protocol: TCP}], from: [{ipBlock: {cidr: 192.0.2.0/24}, podSelector: null}]}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, creationTimestamp: "2024-01-02T03:04:05Z"}
data: {app.conf: text}
binaryData: {logo: AAAA}
---
apiVersion: v1
kind: Secret
metadata: {name: tls}
type: kubernetes.io/tls
data: {tls.crt: YQ==}
stringData: {tls.key: a}
---
{apiVersion: v1, kind: Secret, metadata: {name: login}, type: kubernetes.io/basic-auth, stringData: {username: a}}
---
apiVersion: v1
kind: Secret
metadata: {name: token, annotations: {kubernetes.io/service-account.name: web}}
type: kubernetes.io/service-account-token
---
apiVersion: v1
kind: Secret
metadata: {name: registry}
type: kubernetes.io/dockerconfigjson
data: {.dockerconfigjson: e30=}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOnce], volumeMode: Block, storageClassName: fast, resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: data}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  storageClassName: fast
  persistentVolumeReclaimPolicy: Retain
  nfs: {server: a, path: /a}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: fast}
provisioner: example.com/fast
reclaimPolicy: Retain
volumeBindingMode: Immediate
---
{apiVersion: v1, kind: Namespace, metadata: {name: team}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}
---
{apiVersion: v1, kind: Endpoints, metadata: {name: web}}
---
{apiVersion: v1, kind: LimitRange, metadata: {name: web}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: web}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "Web:reader"}
rules: [{apiGroups: [""], resources: [pods], verbs: [get], nonResourceURLs: []}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: web}
rules: [{nonResourceURLs: [/metrics], verbs: [get], resources: []}]
aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: web}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: web}
subjects: [{kind: ServiceAccount, name: web, apiGroup: ""}, {kind: Group, name: A, apiGroup: rbac.authorization.k8s.io}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: web}
roleRef: {kind: ClusterRole, name: web}
subjects: [{kind: ServiceAccount, name: web, namespace: web}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: web}
webhooks:
  - name: web.example.com
    clientConfig: {service: {name: web, namespace: web}, url: null, caBundle: YQ==}
    sideEffects: None
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    matchPolicy: Exact
    timeoutSeconds: 5
    rules: [{operations: [CREATE], apiGroups: [example.com], apiVersions: [v1], resources: [widgets]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: web}
webhooks:
  - name: web.example.com
    clientConfig: {service: {name: web, namespace: web}}
    sideEffects: None
    admissionReviewVersions: [v1]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.sound.example.com}
spec:
  group: sound.example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]

# Objects whose fields are each valid, and that the newest API server rejects for their combination. An older one may
# accept them. `pod` is the spec of a Deployment's Pods, `container` its container, and `job` and `service` are specs.
- pod: {hostPID: true, shareProcessNamespace: true}
- pod: {hostUsers: false, hostPID: true}
- pod: {hostUsers: false, hostIPC: true}
- pod: {hostUsers: false, hostNetwork: true}
- pod: {hostNetwork: true, securityContext: {sysctls: [{name: net.core.somaxconn, value: "1"}]}}
- pod: {hostIPC: true, securityContext: {sysctls: [{name: kernel.shmmax, value: "1"}]}}
- pod: {securityContext: {sysctls: [{name: kernel.sem, value: "1"}, {name: kernel.sem, value: "2"}]}}
- pod: {os: {name: windows}, securityContext: {runAsUser: 0}}
- pod: {os: {name: linux}, securityContext: {windowsOptions: {}}}
- {pod: {os: {name: windows}}, container: {securityContext: {readOnlyRootFilesystem: false}}}
- pod: {dnsConfig: {nameservers: [192.0.2.1, 192.0.2.2, 192.0.2.3, 192.0.2.4]}}
- pod: {ephemeralContainers: [{name: debug, image: debug}]}
- pod: {securityContext: {seccompProfile: {type: RuntimeDefault, localhostProfile: a.json}}}
- pod: {securityContext: {appArmorProfile: {type: RuntimeDefault, localhostProfile: a}}}
- pod: {volumes: [{name: a, projected: {sources: [{secret: {name: a}, configMap: {name: a}}]}}]}
- pod: {volumes: [{name: a, downwardAPI: {items: [{path: a}]}}]}
- pod: {volumes: [{name: a, downwardAPI: {items: [{path: a, resourceFieldRef: {resource: limits.cpu}}]}}]}
- pod:
    volumes:
      - name: a
        downwardAPI:
          items:
            - {path: a, fieldRef: {fieldPath: metadata.name}, resourceFieldRef: {resource: limits.cpu, containerName: a}}
- pod: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: ScheduleAnyway, minDomains: 2}]}
- pod: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: DoNotSchedule, matchLabelKeys: [a]}]}
- pod: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a, matchLabelKeys: [a]}]}}}
- pod:
    affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a, mismatchLabelKeys: [a]}]}}
- pod:
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Gt, values: ["1", "2"]}]}]
- {pod: {resources: {limits: {cpu: 1}}}, container: {resources: {limits: {cpu: 2}, requests: {cpu: 1}}}}
- {pod: {volumes: [{name: a}]}, container: {volumeDevices: [{name: a, devicePath: /dev/a}]}}
- pod: {volumes: [{name: a, persistentVolumeClaim: {claimName: a}}]}
  container: {volumeDevices: [{name: a, devicePath: /dev/a}], volumeMounts: [{name: a, mountPath: /a}]}
- {pod: {volumes: [{name: a}]}, container: {volumeMounts: [{name: a, mountPath: /a, recursiveReadOnly: Enabled}]}}
- pod: {volumes: [{name: a}]}
  container:
    volumeMounts: [{name: a, mountPath: /a, readOnly: true, recursiveReadOnly: Enabled, mountPropagation: HostToContainer}]
- container: {ports: [{containerPort: 80, hostPort: 80}, {containerPort: 81, hostPort: 80}]}
- container: {securityContext: {procMount: Unmasked}}
- container: {securityContext: {allowPrivilegeEscalation: false, capabilities: {add: [CAP_SYS_ADMIN]}}}
- container: {lifecycle: {preStop: {sleep: {seconds: 31}}}}
- container: {readinessProbe: {tcpSocket: {port: 80}, terminationGracePeriodSeconds: 5}}
- container: {restartPolicy: Always}
- container: {resources: {claims: [{name: gpu}]}}
- container: {resources: {limits: {hugepages-2Mi: 2Mi}}}
- job: {}
  container: {resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]}
- job: {completionMode: Indexed, parallelism: 2}
- job: {backoffLimitPerIndex: 0}
- job: {completionMode: Indexed, completions: 2, maxFailedIndexes: 1}
- job: {successPolicy: {rules: [{succeededCount: 1}]}}
- {job: {podFailurePolicy: {rules: []}}, pod: {restartPolicy: OnFailure}}
- job: {podFailurePolicy: {rules: []}, podReplacementPolicy: TerminatingOrFailed}
- job: {podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {containerName: other, operator: In, values: [1]}}]}}
- service: {type: NodePort, ports: [{name: a, port: 80, nodePort: 30080}, {name: b, port: 81, nodePort: 30080}]}
- service: {type: LoadBalancer, healthCheckNodePort: 30081}
- service: {clusterIP: None, ipFamilies: [IPv4, IPv6], ipFamilyPolicy: SingleStack}
- service: {type: ExternalName, externalName: example.com, clusterIP: None}
- service: {type: ExternalName, externalName: example.com, ipFamilies: [IPv4]}
- service: {type: ExternalName, externalName: example.com, ipFamilyPolicy: SingleStack}
- object:
    apiVersion: v1
    kind: Pod
    spec: {nodeName: a, schedulingGates: [{name: a}], containers: [{name: a, image: a}]}
- object:
    apiVersion: v1
    kind: PersistentVolumeClaim
    spec: {accessModes: [ReadWriteOncePod, ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
- object: {apiVersion: v1, kind: ConfigMap, data: {a: a}, binaryData: {a: YQ==}}
- object: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {ingress: [{ports: [{port: 80, endPort: 79}]}]}}
- object: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {ingress: [{ports: [{port: web, endPort: 90}]}]}}
- object:
    apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    spec: {ingress: [{from: [{ipBlock: {cidr: 192.0.2.0/24, except: [198.51.100.0/25]}}]}]}

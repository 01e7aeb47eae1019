# Valid objects that between them reach every default and constraint in the tables of Kubernetes' own kinds.
- apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    automountServiceAccountToken: false
    hostNetwork: true
    initContainers:
      - {name: first, image: "localhost:5000/setup", resources: {limits: {cpu: 1}}, ports: [{containerPort: 81}]}
    containers:
      - name: web
        image: web:latest
        ports: [{containerPort: 80}]
        resources: {limits: {cpu: 0.5, memory: 1024Mi}, requests: {cpu: 0.0001}}
        volumeMounts: [{name: scratch, mountPath: /tmp}]
    volumes: [{name: scratch}]
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 2
    minReadySeconds: 1
    revisionHistoryLimit: 2
    progressDeadlineSeconds: 60
    selector: {matchLabels: {app: web}, matchExpressions: [{key: tier, operator: In, values: [front]}]}
    strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 10%}}
    template:
      metadata: {labels: {app: web, tier: front}, annotations: {example.com/Team: shop}, creationTimestamp: null}
      spec:
        restartPolicy: Always
        containers:
          - name: web
            image: web:1
            imagePullPolicy: Never
            terminationMessagePolicy: File
            args: [serve]
            ports: [{name: http, containerPort: 80, hostPort: 80, protocol: TCP}, {name: admin, containerPort: 81}]
            env:
              - {name: A, value: a}
              - {name: B, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
              - {name: C, valueFrom: {secretKeyRef: {name: db, key: password}}}
              - {name: D, valueFrom: {configMapKeyRef: {name: db, key: host, optional: true}}}
              - {name: E, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
            envFrom: [{configMapRef: {name: db}}, {secretRef: {name: db}}]
            resources: {limits: {cpu: "2", memory: 1.5Gi, example.com/gpu: 1}, requests: {cpu: 1500m, memory: 1e6}}
            livenessProbe: {httpGet: {port: http, scheme: HTTPS, httpHeaders: [{name: A, value: b}]}, successThreshold: 1}
            readinessProbe: {tcpSocket: {port: 80}, initialDelaySeconds: 1, periodSeconds: 2}
            startupProbe: {exec: {command: [check]}}
            lifecycle: {preStop: {exec: {command: [stop]}}, postStart: {httpGet: {port: 80}}}
            securityContext: {runAsUser: 1, runAsGroup: 1, procMount: Default, seccompProfile: {type: RuntimeDefault}}
            volumeMounts: [{name: data, mountPath: /data, subPath: web, mountPropagation: None, readOnly: true}]
          - {name: side, image: "side@sha256:0000000000000000000000000000000000000000000000000000000000000000", livenessProbe: {grpc: {port: 90}}}
        volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
- apiVersion: v1
  kind: PodTemplate
  metadata: {name: volumes}
  template:
    spec:
      containers: [{name: web, image: web}]
      volumes:
        - {name: a, configMap: {name: web, defaultMode: 256, items: [{key: a, path: a, mode: 256}]}}
        - {name: b, secret: {secretName: web}}
        - {name: c, hostPath: {path: /var/log, type: Directory}}
        - {name: d, emptyDir: {sizeLimit: 2048Ki, medium: Memory}}
        - {name: e, downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}]}}
        - {name: f, projected: {sources: [{serviceAccountToken: {path: token}}, {secret: {name: web}}]}}
        - {name: g, nfs: {server: files, path: /}}
        - {name: h, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}
        - {name: i, iscsi: {targetPortal: "10.0.0.1", iqn: "iqn.2001-04.com.example:disk"}}
        - {name: j, rbd: {monitors: ["10.0.0.1"], image: disk}}
        - {name: k, azureDisk: {diskName: disk, diskURI: "https://example.com/disk.vhd"}}
        - {name: l, scaleIO: {gateway: g, system: s, volumeName: v, secretRef: {name: web}}}
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: scheduling}
  spec:
    selector: {matchLabels: {app: web}}
    updateStrategy: {type: RollingUpdate}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers: [{name: web, image: web}]
        serviceAccountName: web
        priorityClassName: high
        preemptionPolicy: Never
        nodeName: a
        hostname: web
        subdomain: shop
        dnsPolicy: Default
        nodeSelector: {kubernetes.io/os: linux}
        imagePullSecrets: [{name: registry}]
        securityContext: {runAsUser: 1, fsGroup: 1, fsGroupChangePolicy: Always, appArmorProfile: {type: Unconfined}}
        tolerations: [{operator: Exists}, {key: gpu, operator: Equal, value: "yes", effect: NoSchedule}]
        topologySpreadConstraints:
          - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, nodeTaintsPolicy: Honor, labelSelector: {matchLabels: {app: web}}}
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]
            preferredDuringSchedulingIgnoredDuringExecution:
              - {weight: 1, preference: {matchExpressions: [{key: ssd, operator: Exists}]}}
          podAntiAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
              - weight: 1
                podAffinityTerm: {topologyKey: zone, labelSelector: {matchExpressions: [{key: app, operator: In, values: [web]}]}}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: db}
  spec:
    serviceName: db
    podManagementPolicy: Parallel
    updateStrategy: {type: RollingUpdate}
    selector: {matchLabels: {app: db}}
    template:
      metadata: {labels: {app: db}}
      spec:
        restartPolicy: Always
        containers: [{name: db, image: "db:1", volumeMounts: [{name: data, mountPath: /data}]}]
        volumes: [{name: logs, hostPath: {path: /var/log}}]
    volumeClaimTemplates:
      - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1000M}}}}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: web}
  spec:
    selector: {matchLabels: {app: web}}
    template: {metadata: {labels: {app: web}}, spec: {serviceAccount: web, containers: [{name: web, image: web}]}}
- apiVersion: v1
  kind: ReplicationController
  metadata: {name: web}
  spec:
    template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: once}
  spec:
    parallelism: 2
    backoffLimit: 1
    activeDeadlineSeconds: 60
    ttlSecondsAfterFinished: 60
    podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}
    template: {spec: {restartPolicy: Never, containers: [{name: once, image: once}]}}
- apiVersion: batch/v1
  kind: CronJob
  metadata: {name: nightly}
  spec:
    schedule: 0 3 * * *
    concurrencyPolicy: Forbid
    startingDeadlineSeconds: 60
    jobTemplate:
      spec: {completionMode: NonIndexed, template: {spec: {restartPolicy: OnFailure, containers: [{name: a, image: a}]}}}
- apiVersion: v1
  kind: Service
  metadata: {name: web}
  spec:
    type: LoadBalancer
    selector: {app: web}
    sessionAffinity: ClientIP
    externalTrafficPolicy: Cluster
    ports: [{name: http, port: 80, nodePort: 30080, protocol: TCP}, {name: dns, port: 53, targetPort: dns, nodePort: 30053}]
- {apiVersion: v1, kind: Service, metadata: {name: headless}, spec: {clusterIP: None, internalTrafficPolicy: Local}}
- {apiVersion: v1, kind: Service, metadata: {name: routed}, spec: {externalIPs: ["192.0.2.1"], ports: [{port: 80}]}}
- {apiVersion: v1, kind: Service, metadata: {name: outside}, spec: {type: ExternalName, externalName: example.com}}
- {apiVersion: v1, kind: Endpoints, metadata: {name: web}, subsets: [{addresses: [{ip: "192.0.2.1"}], ports: [{name: http, port: 80}]}]}
- apiVersion: discovery.k8s.io/v1
  kind: EndpointSlice
  metadata: {name: web}
  addressType: IPv4
  endpoints: [{addresses: ["192.0.2.1"]}]
  ports: [{port: 80}]
- {apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {a.txt: a}, binaryData: {b.bin: /+8=}, immutable: false}
- {apiVersion: v1, kind: Secret, metadata: {name: db}, data: {user: YQ==, password: YQ==}, stringData: {password: sésame}}
- {apiVersion: v1, kind: Secret, metadata: {name: tls}, type: kubernetes.io/tls, data: {tls.crt: YQ==}, stringData: {tls.key: a}}
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: web}, imagePullSecrets: [{name: registry}]}
- {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: data}
  spec: {accessModes: [ReadWriteOnce], storageClassName: "", resources: {requests: {storage: 0.5Gi}}}
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: data}
  spec: {accessModes: [ReadWriteMany], capacity: {storage: 1Ti}, volumeMode: Filesystem, nfs: {server: files, path: /}}
- apiVersion: v1
  kind: LimitRange
  metadata: {name: limits}
  spec: {limits: [{type: Container, max: {cpu: 2}, min: {cpu: 100m, memory: 1Mi}, default: {memory: 1Gi}}, {type: Pod, max: {cpu: 4}}]}
- {apiVersion: v1, kind: ResourceQuota, metadata: {name: quota}, spec: {hard: {pods: 1000, limits.memory: 2Gi}, scopes: [NotTerminating]}}
- apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  metadata: {name: web}
  spec:
    scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
    maxReplicas: 3
    metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}, {type: External, external: {metric: {name: lag, selector: {matchLabels: {queue: a}}}, target: {type: Value, value: 5}}}]
    behavior: {scaleDown: {selectPolicy: Min, policies: [{type: Pods, value: 1, periodSeconds: 60}]}}
- apiVersion: autoscaling/v1
  kind: HorizontalPodAutoscaler
  metadata: {name: old}
  spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, minReplicas: 2, maxReplicas: 3}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: web}
  spec: {minAvailable: 50%, selector: {matchLabels: {app: web}}, unhealthyPodEvictionPolicy: AlwaysAllow}
- apiVersion: networking.k8s.io/v1
  kind: Ingress
  metadata: {name: web}
  spec:
    tls: [{hosts: [example.com], secretName: tls}]
    rules:
      - host: "*.example.com"
        http:
          paths:
            - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
            - {path: /a, pathType: ImplementationSpecific, backend: {service: {name: web, port: {name: http}}}}
- {apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: web}, spec: {controller: example.com/web, parameters: {kind: A, name: a}}}
- apiVersion: networking.k8s.io/v1
  kind: NetworkPolicy
  metadata: {name: web}
  spec:
    ingress: [{from: [{podSelector: {matchLabels: {app: web}}}], ports: [{port: http}]}]
    egress: [{to: [{ipBlock: {cidr: 10.0.0.0/8}}], ports: [{port: 53, protocol: UDP}]}]
- {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: "shop:Reader"}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: health}, rules: [{nonResourceURLs: [/healthz], verbs: [get]}]}
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: readers}
  roleRef: {kind: Role, name: reader}
  subjects: [{kind: User, name: ann@example.com}, {kind: ServiceAccount, name: web}]
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: health}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: health}
  subjects: [{kind: Group, apiGroup: rbac.authorization.k8s.io, name: all}, {kind: ServiceAccount, name: web, namespace: shop}]
- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}, provisioner: example.com/disk, volumeBindingMode: Immediate}
- {apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: disk.example.com}, spec: {}}
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 100}
- {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: sandbox}, handler: runsc, scheduling: {tolerations: [{key: a, effect: NoSchedule}]}}
- {apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: leader}, spec: {renewTime: "2024-01-01T00:00:00.000000Z"}}
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata: {name: web}
  webhooks:
    - name: web.example.com
      admissionReviewVersions: [v1]
      sideEffects: None
      clientConfig: {service: {name: web, namespace: shop}, caBundle: YQ==}
      rules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [queues]}]
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata: {name: web}
  spec:
    matchConstraints: {resourceRules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [queues]}]}
    validations: [{expression: "true"}]

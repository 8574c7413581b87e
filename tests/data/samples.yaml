shared:
- &labels {app: web}
- &selector {matchLabels: *labels}
- &containers [{name: main, image: web}]
- &template {metadata: {labels: *labels}, spec: {containers: *containers}}
- &once {spec: {restartPolicy: Never, containers: *containers}}
- &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}
- &rules [{apiGroups: [""], resources: [pods], verbs: [get]}]
- &target {apiVersion: apps/v1, kind: Deployment, name: web}

samples:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: configmap}, data: {a: "1", b: ""}, binaryData: {c: AQI=}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: empty-configmap, labels: {}, generation: 7}, data: {}}
- {apiVersion: v1, kind: Secret, metadata: {name: secret}, data: {a: MQ==}, stringData: {b: two}}
- {apiVersion: v1, kind: Endpoints, metadata: {name: endpoints}, subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 80}]}]}
- {apiVersion: v1, kind: Event, metadata: {name: event}, involvedObject: {kind: Pod, name: a, namespace: NAMESPACE}, reason: Pulled, count: 2, lastTimestamp: "2020-01-01T02:00:00.5+02:00"}
- {apiVersion: events.k8s.io/v1, kind: Event, metadata: {name: new-event}, regarding: {kind: Pod, name: a, namespace: NAMESPACE}, reason: Pulled, action: Pull, type: Normal, note: done, eventTime: "2020-01-01T00:00:00.000001Z", reportingController: example.com/tests, reportingInstance: one}
- {apiVersion: v1, kind: LimitRange, metadata: {name: limitrange}, spec: {limits: [{type: Container, max: {cpu: 2}}]}}
- {apiVersion: v1, kind: ResourceQuota, metadata: {name: quota}, spec: {scopes: [BestEffort]}}
- {apiVersion: v1, kind: Namespace, metadata: {name: namespace}}
- {apiVersion: v1, kind: Node, metadata: {name: node}, spec: {unschedulable: false}, status: {capacity: {cpu: 2}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: volume}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data}}}
- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: claim}, spec: *claim}
- {apiVersion: v1, kind: Pod, metadata: {name: pod}, spec: {containers: *containers}, status: {phase: Failed}}
- apiVersion: v1
  kind: Pod
  metadata: {name: full-pod, labels: *labels, annotations: {note: ""}}
  spec:
    nodeName: worker-1
    hostNetwork: false
    automountServiceAccountToken: false
    serviceAccountName: default
    priorityClassName: system-cluster-critical
    nodeSelector: {disk: ssd}
    tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists}]
    affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: *selector}]}}
    securityContext: {runAsUser: 0}
    initContainers: [{name: init, image: "registry.example.com:5000/init", args: [], resources: {requests: {cpu: 0.0001}}}]
    containers:
    - name: main
      image: web:1
      command: [run, ""]
      stdin: false
      ports: [{containerPort: 80, name: http}, {containerPort: 80, protocol: UDP}]
      env:
      - {name: A, value: ""}
      - {name: B, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
      - {name: C, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
      - {name: D, valueFrom: {secretKeyRef: {name: s, key: k, optional: false}}}
      envFrom: [{configMapRef: {name: c}}]
      resources: {limits: {cpu: 0.5, memory: 1.5Gi}, requests: {memory: "1e6"}}
      livenessProbe: {httpGet: {port: http}}
      readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 0}
      startupProbe: {grpc: {port: 81}}
      lifecycle: {preStop: {httpGet: {port: 80}}}
      volumeMounts: [{name: scratch, mountPath: /tmp, readOnly: false}]
    - {name: side, image: "side@sha256:0000000000000000000000000000000000000000000000000000000000000000"}
    volumes:
    - {name: scratch}
    - {name: host, hostPath: {path: /var}}
    - {name: secret, secret: {secretName: s}}
    - {name: settings, configMap: {name: c, defaultMode: 0}}
    - {name: about, downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}}
    - {name: token, projected: {sources: [{serviceAccountToken: {path: token}}]}}
    - {name: data, ephemeral: {volumeClaimTemplate: {spec: *claim}}}
- {apiVersion: v1, kind: Pod, metadata: {name: guaranteed-pod}, spec: {hostNetwork: true, schedulingGates: [{name: later}], containers: [{name: main, image: "web:latest", ports: [{containerPort: 80}], resources: {limits: {cpu: 1, memory: 1G}}}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: pod-with-limits}, spec: {resources: {limits: {cpu: 1, memory: 1Gi}}, containers: *containers}}
- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: cloned-claim}, spec: {<<: *claim, dataSource: {kind: PersistentVolumeClaim, name: other}}}
- {apiVersion: v1, kind: Service, metadata: {name: local-balancer}, spec: {type: LoadBalancer, externalTrafficPolicy: Local, ports: [{port: 80}]}}
- {apiVersion: v1, kind: PodTemplate, metadata: {name: podtemplate}, template: *template}
- {apiVersion: v1, kind: ReplicationController, metadata: {name: controller}, spec: {template: *template}}
- {apiVersion: v1, kind: Service, metadata: {name: service}, spec: {selector: *labels, ports: [{port: 80}]}}
- {apiVersion: v1, kind: Service, metadata: {name: headless}, spec: {clusterIP: None, selector: *labels}}
- {apiVersion: v1, kind: Service, metadata: {name: bare-headless}, spec: {clusterIP: None}}
- {apiVersion: v1, kind: Service, metadata: {name: external}, spec: {type: ExternalName, externalName: example.com}}
- {apiVersion: v1, kind: Service, metadata: {name: balancer}, spec: {type: LoadBalancer, sessionAffinity: ClientIP, ports: [{port: 80, targetPort: http}]}}
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: account}, automountServiceAccountToken: false}
- {apiVersion: apps/v1, kind: ControllerRevision, metadata: {name: revision}, revision: 1, data: {a: [1, null]}}
- {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: daemonset}, spec: {selector: *selector, template: *template}}
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: deployment}, spec: {selector: *selector, template: *template}, status: {replicas: 1}}
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: recreated}, spec: {replicas: 0, paused: false, strategy: {type: Recreate}, selector: *selector, template: *template}}
- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: replicaset}, spec: {selector: *selector, template: *template}}
- {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: statefulset}, spec: {selector: *selector, template: *template, volumeClaimTemplates: [{metadata: {name: data}, spec: *claim}]}}
- {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: autoscaler}, spec: {scaleTargetRef: *target, maxReplicas: 3, behavior: {scaleDown: {stabilizationWindowSeconds: 0}}}}
- {apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: old-autoscaler}, spec: {scaleTargetRef: *target, maxReplicas: 3, targetCPUUtilizationPercentage: 50}}
- {apiVersion: batch/v1, kind: CronJob, metadata: {name: cronjob}, spec: {schedule: "*/5 * * * *", jobTemplate: {spec: {template: *once}}}}
- {apiVersion: batch/v1, kind: Job, metadata: {name: job}, spec: {template: *once}}
- {apiVersion: batch/v1, kind: Job, metadata: {name: labelled-job, labels: {team: a}}, spec: {parallelism: 2, template: *once}}
- {apiVersion: batch/v1, kind: Job, metadata: {name: suspended-job}, spec: {suspend: true, completionMode: Indexed, template: *once}}
- {apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: lease}, spec: {holderIdentity: "", renewTime: "2020-01-01T01:00:00.000000+01:00"}}
- {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: slice}, addressType: IPv4}
- {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: full-slice}, addressType: IPv4, endpoints: [{addresses: [192.0.2.1]}], ports: [{port: 80}]}
- {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: ingress}, spec: {rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]}}
- {apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: ingressclass}, spec: {controller: example.com/ingress}}
- {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: policy}, spec: {podSelector: {}, egress: [{ports: [{port: 53}]}, {}]}}
- {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: budget}, spec: {minAvailable: 0, selector: *selector}}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: role}, rules: *rules}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: clusterrole}}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: binding}, roleRef: {kind: Role, name: r}, subjects: [{kind: User, name: u}, {kind: ServiceAccount, name: s}]}
- {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: clusterbinding}, roleRef: {kind: ClusterRole, name: r}}
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: priority}, value: 10}
- {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: storageclass}, provisioner: example.com/disks}
- {apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: mutator}, webhooks: [{name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1:1/never"}, rules: [{operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [nothings]}]}]}
- {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: validator}, webhooks: [{name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1:1/never"}, rules: [{operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [nothings]}]}]}
- {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: admission-policy}, spec: {matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [none.example.com], apiVersions: [v1], resources: [nothings]}]}, validations: [{expression: "true"}]}}
- {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: policy-binding}, spec: {policyName: none, validationActions: [Deny], matchResources: {}}}
- {apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: FlowSchema, metadata: {name: flow}, spec: {priorityLevelConfiguration: {name: workload-low}}}
- {apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: PriorityLevelConfiguration, metadata: {name: level}, spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {}}}}}
- {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: runtime}, handler: sandbox, overhead: {podFixed: {cpu: 0.25}}, scheduling: {nodeSelector: {sandbox: "yes"}, tolerations: [{key: sandbox, operator: Exists}]}}
- {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: devices}, spec: {selectors: [{cel: {expression: "true"}}]}}
- {apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: device-claim}, spec: &devices {devices: {requests: [{name: a, exactly: {deviceClassName: gpu}}, {name: b, firstAvailable: [{name: c, deviceClassName: gpu}]}]}}}
- {apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: device-template}, spec: {spec: *devices}}
- {apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: device-slice}, spec: {driver: gpu.example.com, nodeName: a, pool: {name: a, generation: 1, resourceSliceCount: 1}, devices: [{name: a}]}}
- {apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: driver}, spec: {attachRequired: false}}
- {apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: driver-node}, spec: {drivers: [{name: disks.example.com, nodeID: a}]}}
- {apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, metadata: {name: capacity}, storageClassName: fast, capacity: 1024Mi}
- {apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: attachment}, spec: {attacher: disks.example.com, nodeName: a, source: {persistentVolumeName: a}}}
- {apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, metadata: {name: attributes}, driverName: disks.example.com, parameters: {iops: "100"}}
- {apiVersion: twins.example.com/v1, kind: Widget, metadata: {name: widget}, spec: {colour: red, parts: [{name: a}], tags: [x], extra: {a: {b: [1.0]}}}, status: {size: 1}}
- {apiVersion: twins.example.com/v1, kind: Blob, metadata: {name: blob}, spec: {a: null, b: [{c: 1.5}]}, status: {size: 1}}
- {apiVersion: twins.example.com/v1, kind: Region, metadata: {name: region}, spec: {zone: a}}

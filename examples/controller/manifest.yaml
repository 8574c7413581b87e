apiVersion: v1
kind: ServiceAccount
metadata:
  name: greetings
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: greetings
rules:
  - apiGroups: [example.com]
    resources: [greetings]
    verbs: [list, watch]
  - apiGroups: [example.com]
    resources: [greetings/status]
    verbs: [update]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch, create, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [greetings]
    verbs: [list, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: greetings
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: greetings
subjects:
  - kind: ServiceAccount
    name: greetings
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: greetings
spec:
  replicas: 2
  selector:
    matchLabels: {app: greetings}
  template:
    metadata:
      labels: {app: greetings}
    spec:
      serviceAccountName: greetings
      containers:
        - name: controller
          image: greetings  # yours, with controller.py, kubernetes and informers
          command: [python, controller.py, $(NAMESPACE)]
          env:
            - name: NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}

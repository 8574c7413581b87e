apiVersion: v1
kind: ServiceAccount
metadata:
  name: pods-by-node
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pods-by-node
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [replicasets, deployments, statefulsets, daemonsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: pods-by-node
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: pods-by-node
subjects:
  - kind: ServiceAccount
    name: pods-by-node
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pods-by-node
spec:
  selector:
    matchLabels: {app: pods-by-node}
  template:
    metadata:
      labels: {app: pods-by-node}
    spec:
      serviceAccountName: pods-by-node
      containers:
        - name: service
          image: pods-by-node  # yours, with service.py, fastapi, uvicorn and informers[metrics]
          command: [uvicorn, "service:app", --host, 0.0.0.0]
          env:
            - name: NAMESPACES
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
          readinessProbe:
            httpGet: {path: /healthz, port: 8000}

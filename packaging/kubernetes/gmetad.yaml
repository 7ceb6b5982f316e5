apiVersion: v1
kind: Namespace
metadata:
  name: ganglion
  labels:
    # gmond watches the node, so it shares the node's namespaces and reads its files.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: gmetad
spec:
  serviceName: gmetad
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: gmetad}
  template:
    metadata:
      labels: {app.kubernetes.io/name: gmetad}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        fsGroup: 65534
        fsGroupChangePolicy: OnRootMismatch
      containers:
        - name: gmetad
          image: ganglion
          command: [gmetad, --foreground]
          env:
            - {name: GANGLION_LINK_LISTEN, value: ":8653"}
            - {name: GANGLION_HTTP_LISTEN, value: ":8640"}
          ports:
            - {name: link, containerPort: 8653}
            - {name: http, containerPort: 8640}
          # Not /-/ready, which waits for the very nodes that a Service lets in only once the pod is ready.
          readinessProbe:
            httpGet: {path: /-/healthy, port: http}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /-/healthy, port: http}
            failureThreshold: 6
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: history, mountPath: /var/lib/ganglia/rrds}
  volumeClaimTemplates:
    - metadata:
        name: history
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: gmetad
spec:
  selector: {app.kubernetes.io/name: gmetad}
  ports:
    - {name: link, port: 8653}
---
# The pages have no login yet, so other pods may reach only the link. kubectl port-forward still works.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gmetad
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: gmetad}
  ingress:
    - ports:
        - {port: 8653}

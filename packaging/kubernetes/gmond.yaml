apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gmond
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: gmond}
  template:
    metadata:
      labels: {app.kubernetes.io/name: gmond}
    spec:
      automountServiceAccountToken: false
      hostNetwork: true
      hostPID: true
      dnsPolicy: ClusterFirstWithHostNet
      tolerations:
        - operator: Exists
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
      containers:
        - name: gmond
          image: ganglion
          env:
            - {name: GANGLION_SERVER, value: gmetad}
            - name: GANGLION_TOKEN
              valueFrom:
                secretKeyRef: {name: ganglion-token, key: token}
            - name: GANGLION_HOSTNAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - {name: GANGLION_HOST_ROOT, value: /host}
            # Set this to "yes" where an autoscaler adds and removes nodes.
            - {name: GANGLION_TRANSIENT, value: "no"}
          resources:
            requests: {cpu: 5m, memory: 32Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: host, mountPath: /host, readOnly: true, mountPropagation: HostToContainer}
      volumes:
        - name: host
          hostPath: {path: /, type: Directory}

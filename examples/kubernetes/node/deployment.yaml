# A web pod that reads its node's copy with client.Open("/var/lib/salesrank").
apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
spec:
  replicas: 3
  selector:
    matchLabels:
      app.kubernetes.io/name: storefront
  template:
    metadata:
      labels:
        app.kubernetes.io/name: storefront
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: web
          image: web
          ports:
            - name: http
              containerPort: 8080
          readinessProbe:
            tcpSocket:
              port: http
          resources:
            # After a reboot this pod may be first to read a version from disk,
            # and is then charged for its pages: the limit allows for one.
            requests:
              cpu: 500m
              memory: 512Mi
            limits:
              memory: 3Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: ranks
              mountPath: /var/lib/salesrank
              readOnly: true
      volumes:
        - name: ranks
          hostPath:
            path: /var/lib/salesrank
            type: DirectoryOrCreate # so that it can start before the DaemonSet has

# A web pod that reads its node's copy. Go calls client.Open("/var/lib/salesrank"). Any other
# language asks the socket, as in: examples/storefront/badge.sh B0HELMET unix:/run/salesrank/api.sock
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
        runAsUser: 65533
        runAsGroup: 65533
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: web
          image: web
          args: ["-listen", ":8080"] # as examples/storefront takes it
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
            - name: socket
              mountPath: /run/salesrank
      volumes:
        - name: ranks
          hostPath:
            path: /var/lib/salesrank
            type: DirectoryOrCreate # so that it can start before the DaemonSet has
        - name: socket
          hostPath:
            path: /run/salesrank # the directory, since the socket is made anew at each start
            type: DirectoryOrCreate

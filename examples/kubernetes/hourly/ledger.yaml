# The ledger lets an hourly run read only the new orders. If it is lost, the
# next run rebuilds it from the order files that are still there.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: salesrank-ledger
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 20Gi

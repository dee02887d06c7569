apiVersion: sample.opsdk.dev/v1alpha1
kind: Database
metadata:
  name: database-sample
spec:
  users: [app]

apiVersion: sample.opsdk.dev/v1alpha1
kind: DatabaseUser
metadata:
  name: databaseuser-sample
spec:
  database: database-sample
  user: reports

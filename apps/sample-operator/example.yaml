apiVersion: sample.opsdk.dev/v1alpha1
kind: Shop
metadata:
  name: demo
spec:
  image: nginx:1.27
  replicas: 2

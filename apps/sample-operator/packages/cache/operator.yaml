apiVersion: kudo.dev/v1beta1
name: cache
operatorVersion: 0.1.0
description: One memcached server.
tasks:
  - name: server
    kind: Apply
    spec:
      resources: [server.yaml]
plans:
  deploy:
    phases:
      - name: main
        steps:
          - name: server
            tasks: [server]

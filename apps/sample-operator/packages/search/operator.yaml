apiVersion: kudo.dev/v1beta1
name: search
operatorVersion: 0.1.0
description: A search service. It installs its cache, builds its index, and then serves.
tasks:
  - name: cache
    kind: KudoOperator
    spec:
      package: ../cache
      parameterFile: cache-parameters.yaml
  - name: index
    kind: Apply
    spec:
      resources: [index.yaml]
  - name: server
    kind: Apply
    spec:
      resources: [server.yaml]
plans:
  deploy:
    strategy: serial
    phases:
      - name: main
        strategy: serial
        steps:
          - name: cache
            tasks: [cache]
          - name: index
            tasks: [index]
          - name: server
            tasks: [server]
  update:
    strategy: serial
    phases:
      - name: main
        strategy: serial
        steps:
          - name: cache
            tasks: [cache]
          - name: server
            tasks: [server]

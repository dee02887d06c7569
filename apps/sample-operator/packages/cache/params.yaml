apiVersion: kudo.dev/v1beta1
parameters:
  - name: MEGABYTES
    description: How much memory the cache may use.
    type: integer
    default: 64

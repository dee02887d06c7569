apiVersion: kudo.dev/v1beta1
parameters:
  - name: CACHE_MEGABYTES
    description: Passed on to the cache.
    type: integer
    default: 64

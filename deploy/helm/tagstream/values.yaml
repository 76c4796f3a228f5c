# See docs/deploying.md.

# Several sites in one release, as in `beer: {tokenSecret: beer-api}`. With none, it serves one.
# Each may have `tokenSecret` and `adminTokenSecret`, which open that site alone, and on Kafka a `topicPrefix`.
# By default that is kafka.topicPrefix, the site's name and a dot. Its store is under the release's, by its name.
sites: {}

# With no Kafka: one pod runs `tagstream serve`, and none of the other services is made.
# It takes its tokens from `api`. The sites' own are files in their folders.
serve:
  enabled: false
  # Holds the sites' folders, so it outlives the release.
  size: 20Gi
  storageClass: ""
  gpus: 0
  resources:
    requests: {cpu: 2, memory: 3Gi}
    limits: {memory: 6Gi}
  env: {}
  envSecrets: []
  nodeSelector: {}
  tolerations: []
  affinity: {}

# No image is published: build them from deploy/ and push them to your registry.
images:
  serve: tagstream-serve
  cuda: tagstream-cuda
  train: tagstream-train
  # The chart's appVersion by default.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

kafka:
  # KEDA runs in another namespace, so it needs whole names: kafka.NAMESPACE.svc:9092.
  brokers: kafka:9092
  topicPrefix: tagstream.
  tls:
    enabled: false
    # A Secret with ca.crt. The system's authorities by default.
    caSecret: ""
    # A Secret with tls.crt and tls.key, for mutual TLS.
    clientSecret: ""
  sasl:
    # PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER.
    mechanism: ""
    # A Secret with username and password. For OAUTHBEARER they are the client's id and secret, beside tokenUrl.
    secret: ""
    # Without TLS, SASL is refused unless this is set.
    allowPlaintext: false

store:
  # s3://BUCKET/PREFIX. Without it the store is a volume, which every node must be able to mount.
  url: ""
  existingClaim: ""
  size: 20Gi
  storageClass: ""

# For every container, such as AWS_REGION or TAGSTREAM_LOG_LEVEL. Each service has its own `env` and `envSecrets` too.
env: {}
# Secrets whose keys become variables, such as AWS_ACCESS_KEY_ID.
envSecrets: []

serviceAccount:
  # For a cloud's workload identity.
  annotations: {}

# A service with `gpus` gets the CUDA image, and does not start without a GPU.
# It runs a thread for each CPU that it requests.
embedder:
  replicas: 1
  gpus: 0
  resources:
    requests: {cpu: 1, memory: 1Gi}
    limits: {memory: 2Gi}
  # Needs KEDA. Replicas beyond the topic's partitions would be idle.
  autoscaling: {enabled: false, minReplicas: 1, maxReplicas: 6, lagThreshold: 500}
  env: {}
  envSecrets: []
  nodeSelector: {}
  tolerations: []
  affinity: {}

tagger:
  replicas: 1
  gpus: 0
  resources:
    requests: {cpu: 1, memory: 2Gi}
    limits: {memory: 4Gi}
  autoscaling: {enabled: false, minReplicas: 1, maxReplicas: 6, lagThreshold: 500}
  env: {}
  envSecrets: []
  nodeSelector: {}
  tolerations: []
  affinity: {}

api:
  enabled: true
  # A Secret with the key `token`, which callers send as a bearer token.
  tokenSecret: tagstream-api
  # The same, for the right to send decisions and catalogue entries. With none, the API only answers.
  adminTokenSecret: ""
  # Serve whoever can reach the Service, with no token.
  allowAnonymous: false
  replicas: 1
  gpus: 0
  resources:
    requests: {cpu: 1, memory: 2Gi}
    limits: {memory: 4Gi}
  env: {}
  envSecrets: []
  nodeSelector: {}
  tolerations: []
  affinity: {}

# Reads the site's own topics, and is made only if it has `args`: [--source, debezium, --topic, site.public.questions].
# With `sites` it feeds one of them: add that site's --topic-prefix.
ingest:
  args: []
  # One works at a time, and the others stand by.
  replicas: 1
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 2Gi}
  env: {}
  # For TAGSTREAM_SCHEMA_REGISTRY, if it holds a password.
  envSecrets: []
  nodeSelector: {}
  tolerations: []
  affinity: {}

trainer:
  enabled: true
  schedule: "17 */6 * * *"
  # Starts no run, and keeps the cache: for an upgrade, in which the other services go first.
  suspend: false
  # A run that hangs would hold back every later one.
  deadlineSeconds: 43200
  # Needs an image built with GPU=1.
  gpus: 0
  resources:
    requests: {cpu: 2, memory: 6Gi}
    limits: {memory: 12Gi}
  # Keeps the encoder and the history's vectors between runs. With no size, each run embeds everything again.
  cache: {size: 10Gi, storageClass: ""}
  env: {}
  envSecrets: []
  nodeSelector: {}
  tolerations: []
  affinity: {}

monitoring:
  # These two need the Prometheus Operator.
  serviceMonitor: false
  # The rules and the dashboard cover every site: turn them on in one release only.
  rules: false
  # A ConfigMap that Grafana's sidecar finds.
  dashboard: false
  # Those that your Prometheus selects monitors and rules by.
  labels: {}
  # The `site` label of the metrics that name none: NAMESPACE/RELEASE by default.
  site: ""

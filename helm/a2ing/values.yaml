# Only kafka.bootstrapServers, and dimension or encoder, are required. See docs/deploy.md.

kafka:
  # "host:port,host:port", or a list.
  bootstrapServers: null
  sasl:
    # Naming a Secret turns SASL on.
    existingSecret: ""
    mechanism: SCRAM-SHA-512
    # For a Secret that holds only the password, as Strimzi's does.
    username: ""
    usernameKey: username
    passwordKey: password
  # Sign in to Amazon MSK with the IAM role of serviceAccountName. Needs the image's msk extra.
  mskIamRegion: null
  tls:
    # Left null, TLS is on if SASL, IAM or either Secret below is set.
    enabled: null
    # Without it, the image's public authorities are trusted.
    ca: {existingSecret: "", key: ca.crt}
    client: {existingSecret: "", certificateKey: tls.crt, privateKeyKey: tls.key}
  # Other librdkafka properties, such as client.rack. These are not kept secret.
  properties: {}

# Needs the image's registry extra.
schemaRegistry:
  url: null
  # Properties of its client that are not secret.
  properties: {}
  # Those that are, such as {basic.auth.user.info: {existingSecret: registry, key: user-info}}.
  secrets: {}

# The length of a vector. Only the encoder `vector` needs it.
dimension: null
# vector, words, fields, or the Hugging Face name or folder of a sentence embedding model.
encoder: null
fields: null # such as duration,bytes.sent,protocol:category
# A volume to mount at /models, such as {persistentVolumeClaim: {claimName: models}}.
encoderVolume: {}
# The consumer group and topic prefix, which identify the model. Default: NAMESPACE.RELEASE.
name: null
# Other names for single topics, such as {features: embeddings}.
topics: {}

# Pinned in the stored model. Left null, they follow it.
method: null
methodOptions: null # such as training_set=replace-oldest,class_size=50
metric: null
maxNodes: null
maxClasses: null

# Left null, these have the defaults that `a2ing serve --help` shows.
format: null
idField: null
textField: null
vectorField: null
keepMeta: null
targetAccuracy: null
labelBudget: null
labelsPerDay: null
maxPending: null
requestTtlSeconds: null
minLabels: null
bufferSize: null
commitIntervalSeconds: null
checkpointIntervalSeconds: null
partitions: null
replicationFactor: null
startupTimeoutSeconds: null
logLevel: null

image:
  repository: a2ing
  # Default: the chart's appVersion. A digest takes precedence.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Replicas beyond the number of feature partitions stand by.
replicaCount: 2
# At the default maxNodes, the memory request covers 384 features and the limit 4,096.
# BLAS gets one thread for each whole CPU of the limit.
resources:
  requests: {cpu: 250m, memory: 384Mi}
  limits: {cpu: 1, memory: 1Gi}
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# Needs KEDA.
autoscaling:
  enabled: false
  minReplicas: 1
  maxReplicas: 6
  # Unread records for each replica.
  lagThreshold: 50000

# Each `enabled` left null is on if the cluster has the Prometheus Operator.
monitoring:
  # The labels by which your Prometheus selects monitors and rules.
  labels: {}
  serviceMonitor:
    enabled: null
    interval: 30s
  prometheusRule:
    enabled: null
    # Where your copy of docs/operate.md is published.
    runbookUrl: docs/operate.md
    # By alert name, such as {A2ingRequestsUnanswered: {for: 3d}, A2ingDown: {enabled: false}}.
    overrides: {}
  dashboard:
    enabled: null
    labels: {grafana_dashboard: "1"}

networkPolicy:
  enabled: false
  # Lists of NetworkPolicy peers. An empty list allows any.
  metricsFrom: [{namespaceSelector: {}}]
  consoleFrom: [{podSelector: {}}]
  kafkaTo: []
  schemaRegistryTo: []
  # Default: the ports of kafka.bootstrapServers.
  kafkaPorts: []
  extraEgress: []

console:
  enabled: false
  # Required: the token that people sign in with.
  token: {existingSecret: "", key: token}
  # Hosts whose images the page may load.
  imageHosts: []
  # The header in which a sign-in proxy names the person, such as X-Forwarded-Email.
  userHeader: ""
  # Where that proxy signs a person out.
  signOutUrl: ""
  # For an IAM role of its own. Default: the workers' account.
  serviceAccountName: ""
  # Its own `sasl` or `tls` values, laid over the workers': it needs other ACLs than they do.
  kafka: {}
  resources:
    requests: {cpu: 50m, memory: 256Mi}
    limits: {cpu: 1, memory: 2Gi}

# The rest applies to workers and to the console.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
serviceAccountName: ""
priorityClassName: ""
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

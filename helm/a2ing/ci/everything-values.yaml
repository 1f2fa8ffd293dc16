kafka:
  bootstrapServers: [kafka-0:9093, kafka-1:9094]
  sasl: {existingSecret: worker-login, mechanism: PLAIN}
  tls:
    ca: {existingSecret: authority}
    client: {existingSecret: worker-certificate}
  properties: {client.rack: zone-a, transaction.timeout.ms: 60000, fetch.max.bytes: 4000000}

schemaRegistry:
  url: https://registry:8081
  properties: {timeout: 3}
  secrets:
    basic.auth.user.info: {existingSecret: registry-login, key: user-info}
    ssl.ca.location: {existingSecret: authority, key: ca.crt}

dimension: 1000000
encoder: /models/minilm
fields: "duration,protocol:category"
encoderVolume: {persistentVolumeClaim: {claimName: models}}
name: tickets
topics: {features: embeddings, deadLetters: rejects}
method: a2ing-paper
methodOptions: voters=5
metric: cosine
maxNodes: 3000
maxClasses: 50
format: json
idField: ticket.id
textField: ticket.body
vectorField: embedding
keepMeta: false
targetAccuracy: 0.98
labelsPerDay: 200
replicationFactor: 4
labelBudget: 0
maxPending: 0
requestTtlSeconds: 2592000
minLabels: 10
bufferSize: 100
commitIntervalSeconds: 0.1
checkpointIntervalSeconds: 300
partitions: 12
startupTimeoutSeconds: 30
logLevel: warning

image: {repository: registry.example.com/a2ing, tag: "2"}
imagePullSecrets: [{name: registry}]
resources:
  limits: {cpu: 2500m}
autoscaling: {enabled: true, maxReplicas: 12}
monitoring:
  labels: {release: prometheus}
  serviceMonitor: {enabled: true}
  prometheusRule:
    enabled: true
    runbookUrl: https://wiki.example.com/a2ing
    overrides:
      A2ingRequestsUnanswered: {for: 3d, labels: {team: support}}
      A2ingFeaturesHeld: {enabled: false}
  dashboard: {enabled: true}
networkPolicy:
  enabled: true
  kafkaTo: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kafka}}}]
  extraEgress: [{ports: [{port: 443}]}]
console:
  enabled: true
  token: {existingSecret: console-token}
  imageHosts: [cdn.example.com, "*.example.org"]
  userHeader: X-Forwarded-Email
  signOutUrl: /oauth2/sign_out
  kafka:
    sasl: {existingSecret: console-login, username: console}

podLabels: {team: support}
podAnnotations: {example.com/owner: support}
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{key: spot, operator: Exists}]
extraEnv: [{name: TZ, value: UTC}]
extraVolumes: [{name: scratch, emptyDir: {}}]
extraVolumeMounts: [{name: scratch, mountPath: /scratch}]

# The topics of the deployment named a2ing, for clusters where it may not create its own.
# Apply them in the namespace that Strimzi's Topic Operator watches, with your cluster's name.
#
# Deleting a KafkaTopic deletes its topic. The last three hold the model and every answer.
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: a2ing.features
  labels: {strimzi.io/cluster: my-cluster}
spec:
  partitions: 6
  replicas: 3
  config:
    cleanup.policy: delete
    retention.ms: "604800000"
    retention.bytes: "-1"
    min.insync.replicas: "2"
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: a2ing.labels
  labels: {strimzi.io/cluster: my-cluster}
spec:
  partitions: 1
  replicas: 3
  config:
    cleanup.policy: delete
    retention.ms: "2592000000"
    retention.bytes: "-1"
    min.insync.replicas: "2"
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: a2ing.predictions
  labels: {strimzi.io/cluster: my-cluster}
spec:
  partitions: 6
  replicas: 3
  config:
    cleanup.policy: delete
    retention.ms: "604800000"
    retention.bytes: "-1"
    min.insync.replicas: "2"
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: a2ing.label-requests
  labels: {strimzi.io/cluster: my-cluster}
spec:
  partitions: 1
  replicas: 3
  config:
    cleanup.policy: delete
    retention.ms: "2678400000"
    retention.bytes: "-1"
    message.timestamp.type: CreateTime
    min.insync.replicas: "2"
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: a2ing.events
  labels: {strimzi.io/cluster: my-cluster}
spec:
  partitions: 1
  replicas: 3
  config:
    cleanup.policy: delete
    retention.ms: "2592000000"
    retention.bytes: "-1"
    min.insync.replicas: "2"
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: a2ing.dead-letters
  labels: {strimzi.io/cluster: my-cluster}
spec:
  partitions: 1
  replicas: 3
  config:
    cleanup.policy: delete
    retention.ms: "2592000000"
    retention.bytes: "-1"
    min.insync.replicas: "2"
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: a2ing.journal
  labels: {strimzi.io/cluster: my-cluster}
spec:
  partitions: 1
  replicas: 3
  config:
    segment.bytes: "67108864"
    segment.ms: "86400000"
    cleanup.policy: delete
    retention.ms: "-1"
    retention.bytes: "-1"
    min.insync.replicas: "2"
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: a2ing.checkpoints
  labels: {strimzi.io/cluster: my-cluster}
spec:
  partitions: 1
  replicas: 3
  config:
    segment.bytes: "67108864"
    segment.ms: "86400000"
    cleanup.policy: delete
    retention.ms: "-1"
    retention.bytes: "-1"
    min.insync.replicas: "2"
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: a2ing.answers
  labels: {strimzi.io/cluster: my-cluster}
spec:
  partitions: 1
  replicas: 3
  config:
    segment.bytes: "67108864"
    segment.ms: "86400000"
    max.compaction.lag.ms: "86400000"
    retention.ms: "-1"
    cleanup.policy: compact
    min.insync.replicas: "2"

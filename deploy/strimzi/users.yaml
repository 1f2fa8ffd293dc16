# The least that each party to the deployment named a2ing needs, once topics.yaml is applied.
# Read, Write and Delete imply Describe.
---
# The workers.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: a2ing-worker
  labels: {strimzi.io/cluster: my-cluster}
spec:
  authentication: {type: scram-sha-512}
  authorization:
    type: simple
    acls:
      - resource: {type: topic, name: a2ing.features}
        operations: [Read]
      - resource: {type: topic, name: a2ing.labels}
        operations: [Read]
      - resource: {type: topic, name: a2ing.predictions}
        operations: [Write, DescribeConfigs]
      - resource: {type: topic, name: a2ing.events}
        operations: [Write, DescribeConfigs]
      - resource: {type: topic, name: a2ing.dead-letters}
        operations: [Write, DescribeConfigs]
      - resource: {type: topic, name: a2ing.label-requests}
        operations: [Read, Write, DescribeConfigs]
      - resource: {type: topic, name: a2ing.answers}
        operations: [Read, Write, DescribeConfigs]
      - resource: {type: topic, name: a2ing.journal}
        operations: [Read, Write, Delete, DescribeConfigs]
      - resource: {type: topic, name: a2ing.checkpoints}
        operations: [Read, Write, Delete, DescribeConfigs]
      - resource: {type: group, name: a2ing}
        operations: [Read]
      - resource: {type: transactionalId, name: a2ing., patternType: prefix}
        operations: [Write]
---
# The console.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: a2ing-console
  labels: {strimzi.io/cluster: my-cluster}
spec:
  authentication: {type: scram-sha-512}
  authorization:
    type: simple
    acls:
      - resource: {type: topic, name: a2ing.labels}
        operations: [Read, Write]
      - resource: {type: topic, name: a2ing.label-requests}
        operations: [Read]
      - resource: {type: topic, name: a2ing.events}
        operations: [Read]
      - resource: {type: topic, name: a2ing.journal}
        operations: [Read]
      - resource: {type: topic, name: a2ing.checkpoints}
        operations: [Read]
      - resource: {type: topic, name: a2ing.answers}
        operations: [Read]
      - resource: {type: group, name: a2ing}
        operations: [Describe]
---
# Your application, which produces features and reads predictions in a group of its own.
apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: a2ing-application
  labels: {strimzi.io/cluster: my-cluster}
spec:
  authentication: {type: scram-sha-512}
  authorization:
    type: simple
    acls:
      - resource: {type: topic, name: a2ing.features}
        operations: [Write]
      - resource: {type: topic, name: a2ing.predictions}
        operations: [Read]
      - resource: {type: group, name: my-application}
        operations: [Read]

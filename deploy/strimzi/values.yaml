# Chart values for topics.yaml and users.yaml, on a listener with TLS and SCRAM-SHA-512.
# Strimzi makes the Secrets in the cluster's namespace: install there, or copy them.
name: a2ing
kafka:
  bootstrapServers: my-cluster-kafka-bootstrap:9093
  sasl: {existingSecret: a2ing-worker, username: a2ing-worker}
  tls:
    ca: {existingSecret: my-cluster-cluster-ca-cert}
console:
  kafka:
    sasl: {existingSecret: a2ing-console, username: a2ing-console}

"""Code that exists only because of a bug in Kafka or its client, one module for each.

Delete a module, and its calls, once the oldest supported release has the fix.

    hanging_transactions  Kafka       KAFKA-20734
    outdated_offsets      Kafka       no report found; seen on 4.3.2
    hidden_fatal_errors   the client  no report found; seen on confluent-kafka 2.16
    hung_calls            librdkafka  issues 5511 and 5456
    silent_consumers      librdkafka  issues 4492 and 3396 have the symptom
    stale_metadata        librdkafka  no report found; issue 4620 is the consumer's like
    stale_coordinator     librdkafka  no report found; issue 2791 is the consumer's like
    admin_offsets         librdkafka  issue 5040 and pull request 5397
    small_fetches         librdkafka  issue 2076 and pull request 5076
"""

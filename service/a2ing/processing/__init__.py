"""Messages in, messages out: the service without a Kafka client."""

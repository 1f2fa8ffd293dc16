"""The Kafka runtime: clients, transactions, the journal and checkpoints."""

"""The real worker on a simulated Kafka, under seeded schedules of crashes and delays."""

"""The labelling console: a web page in front of an ordinary Kafka client."""

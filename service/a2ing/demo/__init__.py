"""The real service on a stream of handwritten digits, with the demo as producer and oracle."""

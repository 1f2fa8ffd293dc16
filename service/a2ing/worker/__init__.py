"""One worker of the service: its loop, its copy of the state, and checkpoints."""

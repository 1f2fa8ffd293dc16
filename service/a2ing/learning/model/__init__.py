"""What all replicas share. It is a deterministic function of the calls that change it."""

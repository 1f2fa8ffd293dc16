"""What one reader of the stream decides: samples, flags and requests."""

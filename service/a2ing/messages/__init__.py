"""The public messages, and their encodings."""

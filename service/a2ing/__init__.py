"""Classify a stream, notice new classes, and learn from as few labels as possible."""

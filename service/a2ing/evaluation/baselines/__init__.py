"""Simple methods to compare against, with the `observe`, `teach` and `predict` of a Learner."""

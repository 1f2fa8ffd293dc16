"""The default method: a vote of the graph's nodes, weighted by kernel ridge regression."""

"""The default classifier: kernel ridge regression, helped by the unlabelled nodes."""

"""The published methods, beside the default one."""

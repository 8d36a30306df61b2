"""The errors of the paper's plug-in rule, from its theory."""

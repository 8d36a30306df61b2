"""From a config to the jobs of the workflow."""

"""The simulation studies that the workflow runs."""

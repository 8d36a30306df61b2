"""Case studies on real data, which the workflow runs under the target `cases`."""

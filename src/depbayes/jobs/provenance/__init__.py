"""What a job used, and whether its results are current."""

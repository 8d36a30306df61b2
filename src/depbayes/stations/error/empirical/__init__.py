"""The errors of a classifier's own rule: its probabilities, corrected by cross-validation."""

"""Study 1: regression with serially dependent training data."""

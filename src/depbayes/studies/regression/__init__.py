"""Study 1: optimal Bayesian regression with VAR(p) training data."""

"""Vector autoregressions: the process, priors, posteriors and predictive densities."""

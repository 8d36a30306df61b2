"""Spatial Gaussian time series: correlation, kriging, rules, error rates and designs."""

"""Fitting the model and the blend, in NumPy and SciPy alone."""

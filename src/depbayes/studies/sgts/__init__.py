"""Study 2: classifying spatial Gaussian time series."""

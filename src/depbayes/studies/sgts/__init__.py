"""Study 2: error rates of discriminating spatial Gaussian time series."""

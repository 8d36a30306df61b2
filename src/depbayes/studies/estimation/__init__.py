"""Study 3: the bias, precision, coverage and size of a user's estimators and tests."""

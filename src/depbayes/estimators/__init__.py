"""The scikit-learn classes, and the backtests and cross-validation of them."""

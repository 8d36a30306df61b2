# The prose of this study's part of the report. It states no result: those are computed.
heading: "Study 1: regression with serially dependent training data"
introduction:
  - >-
    Reihanian and Zollanvari, in "Optimal Bayesian Regression for Serially Dependent Training
    Observations", predict y from x when the n training rows (x, y) are one path of a vector
    autoregression of order p, VAR(p), whose noise has covariance Σ. Their optimal Bayesian
    regression (obr) puts a Gaussian prior on the VAR's coefficients and averages over the
    posterior. Their baseline (plugin) uses the sample mean, as if the rows were independent. Each
    is run with Σ known, and with Σ estimated from the VAR's residuals.
  - >-
    We add ordinary least squares of y on x (iid) and, where a scenario asks for them, the
    least-squares VAR (var_ols) and a Bayesian VAR that learns its own prior (learned). A rule's
    risk is its expected squared error on a new point, given its training sample; the MSE
    estimates it from test points. All methods see the same draws.
  - >-
    The paper's experiment favours obr: its prior is centred on the true coefficients. A † marks
    every method that uses true parameter values, such as that prior or Σ. Unless a scenario says
    otherwise, obr, plugin and var_ols also use the true lag order.

tables:
  regression_mse: Each method's test MSE and exact risk at each training size.
  regression_averages: Each method's risk, averaged over the training sizes.

captions:
  regression_mse: >-
    Test MSE against the training size, as in Figure 1 of the paper. Bands are pointwise 95% Monte
    Carlo intervals; neighbouring sizes share a path, so their errors move together. No rule can go
    below the floor, where the process has one. Beside the Bayes plug-in rule, least squares is left
    to the next figure.
  regression_differences: >-
    Each method's risk minus that of the first method, on the same draws, with pointwise 95%
    Monte Carlo bands. Above zero, the first method is the better one.
  regression_sweep: >-
    Risk, averaged over the training sizes, at each setting of the sweep, with 95% Monte Carlo
    intervals. Settings share their draws. A method that the key does not change is one level line.
  regression_sizes: >-
    Test MSE against the training size, at each setting of the sweep, with pointwise 95% Monte Carlo
    bands. Settings share their draws.
  regression_measure: >-
    A further measure on the test points, with pointwise 95% Monte Carlo intervals. In a sweep it is
    averaged over the training sizes. A method that gives no distribution is left out of the
    measures that need one.

# The prose of this study's part of the report. It states no result: those are computed.
paper_heading: "Study 1: regression with serially dependent training data"
paper:
  - >-
    Reihanian and Zollanvari, in "Optimal Bayesian Regression for Serially Dependent Training
    Observations", predict y from x when the training rows are one path of a vector autoregression,
    VAR(p), with noise of covariance Σ. They say that their optimal Bayesian regression (obr), which
    allows for that dependence, predicts better than a plug-in rule that ignores it (plugin). Their
    experiment favours obr, since its prior is centred on the true coefficients. Both rules use the
    true lag order, unless a scenario says otherwise. Every other method, the exact risks, the
    paired differences and the verdicts are our additions.
risks: >-
  We find these expected squared errors (risks), averaged over the training sizes, for the optimal
  rule against the plug-in rule: {}.
risk_pair: "{obr:.3f} against {plugin:.3f} in scenario {scenario} with Σ {sigma_mode}"
main_figure: regression_mse

heading: Regression in detail
introduction:
  - >-
    Each method predicts y from x, after training on n consecutive rows, and all methods see the
    same ones. A rule's risk is its expected squared error on a new point, given its training
    sample; the MSE estimates it from test points. A † marks a method that uses true parameter
    values, such as Σ or a prior centred on the truth.

tables:
  regression_mse: Each method's test MSE and exact risk at each training size.
  regression_averages: Each method's risk, averaged over the training sizes.

captions:
  regression_mse: >-
    Test MSE against the training size, with pointwise 95% Monte Carlo intervals. Neighbouring sizes
    share their data, so their errors move together.
  regression_differences: >-
    Each method's risk minus that of the first method, on the same draws, with pointwise 95%
    Monte Carlo intervals. Above zero, the first method is the better one.
  regression_sweep: >-
    Each method's loss, averaged over the training sizes, at each setting of the sweep, with 95%
    Monte Carlo intervals. Settings share their draws.
  regression_sizes: >-
    Test MSE against the training size, at each setting of the sweep, with pointwise 95% Monte Carlo
    intervals.
  regression_measure: >-
    A further measure on the test points, for each method that it applies to, with pointwise 95%
    Monte Carlo intervals.

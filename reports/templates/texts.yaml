# The prose of report.html. It states no result: numbers and verdicts are computed.
title: Bayes rules for dependent training data

opening:
  - >-
    Most rules for prediction and classification assume that their training observations are
    independent. Two papers derive rules for when they are not, in time and in space. This page
    checks what they claim by simulation, from random seeds.
  - >-
    Each verdict rests on one contrast and its 99% Monte Carlo interval. A claim holds or fails if
    the whole interval lies on one side of its boundary, and is too close to call otherwise.
    Contrasts are formed within each replicate, and paired wherever the draws are shared.
claims: The papers' claims. The sections below explain the terms.
untested: >-
  A claim of the papers that is not listed was not tested: this config has no scenario that
  follows the paper's assumptions for it.

regression:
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
      every method that is handed part of the truth, such as that prior or Σ. Unless a scenario says
      otherwise, obr, plugin and var_ols also use the true lag order.
  scenarios: The scenarios of study 1. A swept key shows its first value.

sgts:
  heading: "Study 2: classifying spatial Gaussian time series"
  introduction:
    - >-
      Karaliutė, Dučinskas and Šaltytė-Vaisiauskė, in "Expected Error Rate in Linear Discrimination
      of Balanced Spatial Gaussian Time Series", classify a series of T values at a new location
      into one of two classes. They learn from n labelled stations, whose noise is correlated in
      space (R, known) and in time (Σ). Δ is the Mahalanobis distance between the class means.
    - >-
      The Bayes error is that of the rule that knows every parameter (bayes). The plug-in rule
      (plugin) estimates the class means and, unless it is known, Σ. Its error, averaged over
      training samples, is the expected error rate, EER. The paper approximates it by the AER. We
      compute the EER itself, by an exact reduction to six dimensions, and check it by brute force.
      The prior probability of a class is its share of the inverse distances to the stations,
      unless a scenario fixes it.
    - >-
      The paper prints no experiment, so all the settings here are ours.
  scenarios: The scenarios of study 2. A swept key shows its first value.

brute_force: >-
  Of the {count} brute-force error rates, {inside} lie within 1.96 standard errors of the EER, and
  the furthest is {worst:.1f} away. The locations and Σ modes of a design share their training
  samples, so misses come in clusters.
findings: >-
  For "A < B" the estimate is the loss of A minus that of B, averaged over sizes or locations
  within each replicate, on the replicates where both succeeded.
some_failures: >-
  Some methods failed on some replicates. Read the section Failures before you trust their means.
no_failures: Every method gave a result on every replicate.
failures: >-
  Replicates on which a method raised or gave no finite result, at one size or location or more.
  They are not redrawn. Means use the successes, so they flatter a method that fails on hard samples.
provenance: >-
  The seed is {seed}. The software was {versions}. The numbers behind every figure are in the
  folder tables, beside this page.

captions:
  regression_mse: >-
    Test MSE against the training size, as in Figure 1 of the paper. Bands are pointwise 95% Monte
    Carlo intervals; neighbouring sizes share a path, so their errors move together. No rule can go
    below the floor.
  regression_differences: >-
    Each method's exact risk minus that of the first method, on the same draws, with pointwise 95%
    Monte Carlo bands. Above zero, the first method is the better one.
  regression_sweep: >-
    Risk, averaged over the training sizes, at each setting of the sweep, with 95% Monte Carlo
    intervals. Settings share their draws. Each panel has its own vertical scale.
  sgts_check: >-
    The EER against brute force, which simulates whole training samples, fits the plug-in rule to
    each and averages its actual error. A point is one location, design and Σ mode; bars are 95%
    intervals.
  sgts_rates: >-
    The Bayes error, the paper's approximation (AER) and the EER over the region, on one colour
    scale. The AER is shown as computed, even where it is no possible error rate.
  sgts_maps: >-
    The EER under each design, on one colour scale, with the stations marked by class. Without a
    nugget, errors fall near a station, where kriging removes most of the noise.
  sgts_ranking: >-
    Designs ranked by their mean EER over the map, best first; 95% intervals are drawn but may be
    narrower than the markers. The inverse-distance prior moves with the labels, so on the left each
    design faces a different problem. The right panel is the fair comparison.
  sgts_curves: >-
    Error rates at one location, a step inside class 1 under the design halves, as one quantity
    varies and the others keep the scenario's values. The AER is shown as computed, even above 1.
  sgts_autocorrelation: >-
    The effect of an AR(1) coefficient at a fixed variance and a fixed mean difference, which is the
    same at all times. The error rates depend on the coefficient only through Δ, shown on the right.
  sgts_validity: >-
    Where the approximation can be trusted: AER minus EER with Σ estimated, at the same location as
    the curves. An empty cell has too few stations to estimate Σ.
  sgts_sweep: >-
    Simulated error rates, averaged over the check locations, at each setting of the sweep, with 95%
    Monte Carlo intervals. A † marks a method that is handed R, Σ or the class means.
  sgts_methods: >-
    Simulated error rates, averaged over the check locations, with 95% Monte Carlo intervals. The
    method predictive integrates the parameters out; independent ignores the spatial correlation.
    A † marks a method that is handed R, Σ or the class means.
  sgts_approximation: >-
    The approximation of each Σ mode minus the simulated error of its plug-in rule, at each check
    location, with 95% Monte Carlo intervals.

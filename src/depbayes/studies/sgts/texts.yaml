# The prose of this study's part of the report. It states no result: those are computed.
paper_heading: "Study 2: classifying spatial Gaussian time series"
paper:
  - >-
    Karaliutė, Dučinskas and Šaltytė-Vaisiauskė, in "Expected Error Rate in Linear Discrimination
    of Balanced Spatial Gaussian Time Series", classify a series at a new location from n labelled
    stations. Their lemma gives the Bayes error, which is that of the rule that knows every
    parameter. A rule that must estimate them errs more often, at the expected error rate (EER).
    Their theorem gives an approximation to it, the AER, which is to become exact with many stations.
  - >-
    The paper prints no experiment. All the settings, maps and curves here are our additions, and so
    is the exact EER.
main_figure: sgts_rates

heading: Classification in detail
introduction:
  - >-
    A series of T values at a new location is put into one of two classes. The rules learn from n
    labelled stations, whose noise is correlated in space (R) and in time (Σ). Δ is the Mahalanobis
    distance between the class means. The prior probability of a class is its share of the inverse
    distances to the stations, unless a scenario fixes it.
  - >-
    The Bayes rule (bayes) knows every parameter. The plug-in rule (plugin) estimates the class means
    and, unless it is known, Σ. Its error, averaged over training samples, is the expected error rate,
    EER, which we compute by an exact reduction to six dimensions. The AER approximates it.

brute_force: >-
  Of the {count} brute-force error rates, {inside} lie within 1.96 standard errors of the EER, and
  the furthest is {worst:.1f} away. The locations and Σ modes of a design share their training
  samples, so misses come in clusters.
validity: >-
  The theorem is about a limit, and says nothing of a given network. On the {n} stations of scenario
  {scenario}, with T = {times} times, Δ = {delta:.3g} and Σ estimated, the AER at ({x:g}, {y:g}) is
  {aer:.3f} against a true error rate of {eer:.3f}. It is within {margin} of the truth in {close} of
  the {count} combinations of n, T and Δ that we tried.

tables:
  sgts_designs: The stations, and their classes under each design.
  sgts_methods: Each method's error at the check locations, by simulation and by the formulas.
  sgts_averages: Each method's error, averaged over the check locations.
  sgts_error_rates: The Bayes error, the AER and the EER at each location of the map.
  sgts_ranking: The mean EER over the map, for each design.
  sgts_curves: The error rates as n, T, Δ, the range and the AR coefficient vary.
  sgts_theorem: The ratio that the theorem says tends to 1, in its limit.

captions:
  sgts_check: >-
    The EER against brute force, which simulates whole training samples, fits the plug-in rule to
    each and averages its actual error. A point is one location, design and Σ mode; bars are 95%
    intervals.
  sgts_rates: >-
    The Bayes error, the approximation (AER) and the EER over the region, on one colour
    scale. The markers are the stations.
  sgts_maps: >-
    The EER under each design, on one colour scale, with the stations marked by class.
  sgts_ranking: >-
    Designs ranked by their mean EER over the map, best first in the last Σ mode; 95% intervals are drawn but may be
    narrower than the markers. The inverse-distance prior moves with the labels, so in the first
    panel each design faces a different problem. The second is the fair comparison.
  sgts_curves: >-
    Error rates at one location, a step inside class 1 under the design halves, as one quantity
    varies and the others keep the scenario's values.
  sgts_autocorrelation: >-
    The effect of an AR(1) coefficient at a fixed variance and a fixed mean difference, which is the
    same at all times. The error rates depend on the coefficient only through Δ, in the second panel.
  sgts_validity: >-
    Where the approximation can be trusted: AER minus EER, at the same location as
    the curves. A cell needs enough stations to estimate Σ.
  sgts_sweep: >-
    Simulated error rates, averaged over the check locations, at each setting of the sweep, with 95%
    Monte Carlo intervals.
  sgts_methods: >-
    Simulated error rates, averaged over the check locations, with 95% Monte Carlo intervals.
  sgts_approximation: >-
    The approximation of each Σ mode minus the simulated error of its plug-in rule, at each check
    location, with 95% Monte Carlo intervals.
  sgts_measure: >-
    A further measure on the test series, averaged over the check locations, with 95% Monte Carlo
    intervals.

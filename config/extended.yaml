# Where do the papers' results stop being true? Studies that they did not run.
#   snakemake --cores 8 --configfile config/extended.yaml
seed: 1

regression:
  replicates: 500
  sizes: [20, 50, 100]
  methods: [obr, plugin, iid, var_ols, learned]
  scenarios:
    wrong-prior:
      about: >-
        The paper's scenario a, with every entry of the prior mean off by prior.shift. The prior
        variance is too tight, the paper's, or too loose. Where does OBR lose to least squares?
      lags: &first_order
        - [[0.8, 0, 0], [0.2, 0.4, 0.2], [0, 0, 0.5]]
      noise_cov: 0.2
      sigma_modes: [estimated]
      sweep:
        prior.shift: [0, 0.1, 0.2, 0.4, 0.8]
        prior.cov: [0.001, 0.1, 10]
      compare:
        - obr/estimated < iid/estimated
        - obr/estimated < learned/estimated

    truth-from-prior:
      about: >-
        Each replicate draws its coefficients from the prior, so with Σ known no rule should beat
        OBR. The lags have a small prior variance, which keeps explosive draws rare.
      lags:
        - [[0.5, 0, 0], [0.2, 0.4, 0.2], [0, 0, 0.5]]
      noise_cov: &correlated [[0.2, 0.06, 0.12], [0.06, 0.2, 0.1], [0.12, 0.1, 0.2]]
      prior: {cov: [0.1, 0.005, 0.005, 0.005]}
      truth: prior
      replicates: 1000
      compare:
        - obr/known < plugin/known
        - obr/known < var_ols/known
        - obr/known < obr/estimated
        - obr/known < plugin/estimated
        - obr/known < iid/estimated
        - obr/known < var_ols/estimated
        - obr/known < learned/estimated

    correlated:
      about: A correlated Σ and an intercept, so that x says something about y.
      lags: *first_order
      intercept: &intercept [0.2, -0.1, 0.3]
      noise_cov: *correlated
      compare:
        - obr/estimated < plugin/estimated
        - obr/estimated < iid/estimated
        - obr/estimated < learned/estimated

    wrong-order:
      about: >-
        The paper's scenario b, a VAR(2), fitted with other orders. The method learned is never
        told an order.
      lags: &second_order
        - [[0.8, 0, 0], [0.2, 0.4, 0.2], [0, 0, 0.5]]
        - [[-0.9, 0, 0], [0, 0.1, 0], [-0.2, 0.2, 0]]
      noise_cov: 0.2
      sizes: [30, 50, 100]
      sigma_modes: [estimated]
      sweep:
        order: [0, 1, 2, 3, 4]
      compare:
        - obr/estimated < iid/estimated
        - obr/estimated < learned/estimated

    flat-prior-a:
      about: >-
        The paper's scenario a, with a prior that knows nothing in place of one centred on the
        truth. OBR is then the least-squares VAR. It still beats the plug-in rule, with Σ known or
        estimated, and least squares.
      <<: &flat
        noise_cov: 0.2
        prior: {cov: flat}
        sizes: [20, 30, 40, 50, 60, 70, 80, 90, 100]
        methods: [obr, plugin, iid]
        compare:
          - obr/known < plugin/known
          - obr/estimated < plugin/estimated
          - obr/estimated < iid/estimated
      lags: *first_order

    flat-prior-b:
      about: The same for scenario b, a VAR(2), where OBR also wins all three comparisons.
      <<: *flat
      lags: *second_order

    heavy-tails:
      about: Student-t noise of the same covariance, with fewer and fewer degrees of freedom.
      lags: *first_order
      noise_cov: *correlated
      sigma_modes: [estimated]
      sweep:
        tail_freedom: [5, 8, 15, 60]
      compare:
        - obr/estimated < plugin/estimated
        - obr/estimated < iid/estimated

    regimes:
      about: >-
        Three test points: c + u as in the paper (innovation), the next row of the series
        (continuation), and a row far in time (stationary). In continuation obr, var_ols and
        learned use the actual lags; in stationary obr and var_ols stay the paper's rule.
      lags: *second_order
      intercept: *intercept
      noise_cov: *correlated
      sigma_modes: [estimated]
      sweep:
        regime: [innovation, continuation, stationary]
      compare:
        - obr/estimated < iid/estimated
        - learned/estimated < iid/estimated

    calibration:
      about: >-
        Are OBR's intervals calibrated? Its effective density counts the uncertainty of the
        coefficients, but takes an estimated Σ for the truth. The coefficients are drawn from the
        prior, so with Σ known the coverage should be exactly 90%.
      lags:
        - [[0.5, 0, 0], [0.2, 0.4, 0.2], [0, 0, 0.5]]
      noise_cov: *correlated
      prior: {cov: [0.1, 0.005, 0.005, 0.005]}
      truth: prior
      sizes: [12, 20, 50, 100]
      methods: [obr, learned]
      measures: [coverage, width, crps]
      compare: [obr/estimated < learned/estimated on crps]

    varma:
      about: >-
        The noise is a moving average, u + θ times the last u, so no VAR of finite order is true.
        OBR assumes a VAR(1), with its prior centred on the autoregressive part. The test point
        is the next row.
      process: {call: "extended_processes:varma", options: {theta: 0}}
      regime: continuation
      prior: &autoregressive_part
        mean: [[0, 0.8, 0, 0], [0, 0.2, 0.4, 0.2], [0, 0, 0, 0.5]]
      sigma_modes: [estimated]
      methods: [obr, iid, var_ols]
      measures: [coverage]
      sweep:
        process.options.theta: [-0.8, -0.4, 0, 0.4, 0.8]
      compare:
        - obr/estimated < iid/estimated
        - obr/estimated < var_ols/estimated

    garch:
      about: >-
        The noise is GARCH(1, 1), with a persistence of 0.9 and the same variance in the long run.
        The larger alpha is, the more the variance follows the last shock. The test point is the
        next row.
      process: {call: "extended_processes:garch", options: {alpha: 0}}
      regime: continuation
      prior: *autoregressive_part
      sigma_modes: [estimated]
      methods: [obr, iid, var_ols]
      measures: [coverage]
      sweep:
        process.options.alpha: [0, 0.1, 0.2]
      compare:
        - obr/estimated < iid/estimated
        - obr/estimated < var_ols/estimated

    consumption:
      about: >-
        The paper ends by calling for real data. This is US consumption, predicted from investment
        and GDP in the same quarter and from all three in the n quarters before, as log levels and
        as growth. OBR has two lags and a prior that knows nothing, so it predicts as the
        least-squares VAR does. The method iid is least squares on the same quarter alone.
      data: macrodata
      order: 2
      prior: {cov: flat}
      sizes: [20, 40, 60]
      methods: [obr, learned, iid]
      measures: [coverage, crps]
      sweep:
        transform: [log, growth]
      compare:
        - obr < iid
        - learned < obr
        - learned < iid
        - learned < obr on crps

sgts:
  replicates: 2000
  grid: 0
  sigma_modes: [estimated]
  scenarios:
    ar-covariance:
      about: >-
        Σ is fitted as an AR(1), beside the paper's unstructured estimate. Each has an
        approximation of its own, which is checked against simulation as the lattice grows.
      layout: {lattice: 10}
      correlation: {range: 0.5}
      times: 8
      ar: [0.5]
      delta: 2
      sigma_modes: [known, estimated, ar]
      methods: [plugin]
      sweep:
        layout.lattice: [4, 6, 10, 14]
      compare: [plugin/ar < plugin/estimated]

    rules:
      about: The plug-in rule beside the predictive rule, and one that assumes independence.
      layout: {lattice: 6}
      correlation: {range: 2}
      times: 12
      delta: 1
      methods: [plugin, predictive, independent, bayes]
      sweep:
        times: [2, 6, 12, 24]
      compare:
        - predictive/estimated < plugin/estimated
        - plugin/estimated < independent/estimated

    range:
      about: >-
        The plug-in rule with the true range, with range_factor times that, and with the range
        estimated from each training sample by REML.
      layout: {lattice: 6}
      correlation: {range: 2}
      times: 6
      delta: 1
      methods: [plugin, wrong_range, estimated_range]
      sweep:
        range_factor: [0.125, 0.25, 0.5, 2, 4, 8]
      compare:
        - plugin/estimated < wrong_range/estimated
        - plugin/estimated < estimated_range/estimated
        - estimated_range/estimated < wrong_range/estimated

    designs:
      about: >-
        Two equal classes, arranged by a search for the least mean EER under equal class
        probabilities, against the hand-made designs. The result is scored with fresh draws.
      layout: {lattice: 6}
      designs: [optimised, halves, checkerboard, stripes, core-and-ring, random]
      correlation: {range: 2}
      times: 12
      delta: 1
      prior: 0.5
      grid: 60

    anisotropic:
      about: >-
        The true range is longer along x than along y, by this ratio, with a geometric mean of 2.
        The plug-in rule assumes a range of 2 in every direction.
      process: {call: "extended_processes:anisotropic", options: {ratio: 1}}
      layout: {lattice: 6}
      correlation: {range: 2}
      times: 6
      methods: [plugin, independent]
      measures: [brier]
      sweep:
        process.options.ratio: [1, 2, 4, 16]
      compare: [plugin/estimated < independent/estimated]

    non-separable:
      about: >-
        Gneiting's covariance, in which the spatial range grows with the lag in time. It is
        separable when the interaction is 0, as the plug-in rule assumes.
      process: {call: "extended_processes:non_separable", options: {interaction: 0}}
      layout: {lattice: 6}
      correlation: {range: 2}
      times: 6
      methods: [plugin, independent]
      measures: [brier]
      sweep:
        process.options.interaction: [0, 0.5, 1]
      compare: [plugin/estimated < independent/estimated]

estimation:
  replicates: 4000
  scenarios:
    var-coefficients:
      about: >-
        Three coefficients of the paper's scenario a, by least squares and by the first paper's
        posterior, with Σ estimated. The prior of "centred" is the paper's, whose mean is the truth.
        That of "at-zero" has the same variance and a mean of zero.
      process: {call: "extended_estimators:var_paths", vectorised: true}
      sizes: [20, 50, 100]
      own_methods:
        least-squares: {call: "extended_estimators:var_least_squares", vectorised: true}
        centred: {call: "extended_estimators:var_posterior", options: {centre: 1}, vectorised: true}
        at-zero: {call: "extended_estimators:var_posterior", options: {centre: 0}, vectorised: true}
      measures: [bias, mse, coverage]
      compare:
        - centred < least-squares on bias
        - at-zero < least-squares on bias
        - at-zero < least-squares on coverage

    class-means:
      about: >-
        The means of two classes, which are the halves of a lattice of n stations with a range of 2.
        The second paper estimates them by generalised least squares (gls). The other method takes
        the stations to be independent.
      process: {call: "extended_estimators:stations", vectorised: true}
      sizes: [16, 36, 100]
      own_methods:
        independent: {call: "extended_estimators:class_means", options: {nugget: 1}, vectorised: true}
        gls: {call: "extended_estimators:class_means", options: {nugget: 0}, vectorised: true}
      measures: [relative_precision, se_error, coverage]
      compare:
        - gls < independent on relative_precision
        - gls < independent on coverage

    spurious-regression:
      about: >-
        One random walk is regressed on another, independent one. The usual t test at 5% rejects in
        66.2% of samples at n = 50, and in 84.7% at n = 250 (Davidson and MacKinnon 1993, as quoted
        in Wooldridge's "Introductory Econometrics"). On the differences it should keep its size.
      process: {call: "extended_estimators:walks", vectorised: true}
      sizes: [50, 250]
      own_methods:
        levels: {call: "extended_estimators:slope", options: {differences: 0}, vectorised: true}
        differences: {call: "extended_estimators:slope", options: {differences: 1}, vectorised: true}
      measures: [empirical_se, model_se, rejection]
      compare: [differences < levels on rejection]

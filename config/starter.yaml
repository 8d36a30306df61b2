# yaml-language-server: $schema=config.schema.json
# Only what is in this file runs. Delete a study that you do not need.
seed: 1 # with a scenario's name, it fixes every draw

paper: # a change here simulates nothing
  manuscript: manuscript.tex # becomes reports/manuscript.pdf, if pdflatex is installed
  # It quotes the scenario my-process. If you remove that, edit it too, or delete the line above.
  figures: {spread: "my_paper:spread"} # your own, beside the built-in ones
  tables: {worst: "my_paper:worst"}
  width: 4.75in # of every figure; this fits manuscript.tex, and 88mm a journal's column
  formats: [pdf, png] # also svg and tiff
  # style: journal.mplstyle # a matplotlib style file beside this one
  # labels:
  #   methods: {obr: Optimal Bayesian regression}
  #   scenarios: {my-process: A VAR(1)}
  #   measures: {mse: MSE}

regression:
  replicates: 500
  # target_se: 0.001 # makes those a pilot, and adds as many as this standard error needs
  sizes: [20, 40, 60, 80, 100] # training sizes n
  sigma_modes: [known, estimated]
  methods: [obr, plugin, iid] # also var_ols and learned
  # own_methods:
  #   mine: my_module:my_function # my_module.py lies beside this file
  #   ridge: {call: "sklearn.linear_model:Ridge", options: {alpha: 1.0}}
  # measures: [bias, coverage] # also width, crps and log_score
  # own_measures:
  #   absolute: my_module:absolute # absolute(y, predicted) returns one number
  scenarios:
    my-process:
      lags: # one q × q matrix for each lag; the last series is y
        - [[0.8, 0.0], [0.2, 0.4]]
      intercept: [0, 0]
      noise_cov: [[0.2, 0.1], [0.1, 0.2]]
      prior: {cov: 0.1, shift: 0} # centred on the truth, plus the shift
      regime: innovation # or continuation, stationary
      compare: [obr/estimated < iid/estimated] # judged in the report
      # sweep:
      #   prior.shift: [0, 0.2, 0.4]
    # varma: # varma(rng, n, m, theta) returns n training rows and m test rows, with y last
    #   process: {call: "my_module:varma", options: {theta: 0.6}}
    #   sigma_modes: [estimated]
    #   methods: [iid]

sgts:
  replicates: 2000 # training samples, for the errors by brute force
  grid: 50 # locations along each side of the map
  sigma_modes: [known, estimated] # also ar
  methods: [plugin, bayes] # also predictive, independent, wrong_range and estimated_range
  # measures: [brier, log_score] # own methods, measures and processes work here too
  scenarios:
    my-network:
      layout: {lattice: 5} # or {scatter: 40}, or {file: stations.csv} with x, y and label
      designs: [halves] # also checkerboard, stripes, core-and-ring, random, optimised, given
      correlation: {range: 1.5, smoothness: 0.5, nugget: 0}
      times: 6
      ar: [0.3]
      delta: 1.5 # the Mahalanobis distance between the class means
      prior: inverse-distance # or a fixed probability of class 1

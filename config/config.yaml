# The default run: both papers. Every key is described in docs/config.md.
seed: 1
notebooks: true

# Reihanian and Zollanvari's experiment, with their protocol.
regression:
  replicates: 500
  sizes: [20, 30, 40, 50, 60, 70, 80, 90, 100]
  test_points: 1000
  sigma_modes: [known, estimated]
  methods: [obr, plugin, iid]
  scenarios:
    a:
      lags:
        - [[0.8, 0, 0], [0.2, 0.4, 0.2], [0, 0, 0.5]]
      noise_cov: 0.2 # times the identity
      prior: {cov: 0.1} # centred on the true coefficients
    b:
      lags:
        - [[0.8, 0, 0], [0.2, 0.4, 0.2], [0, 0, 0.5]]
        - [[-0.9, 0, 0], [0, 0.1, 0], [-0.2, 0.2, 0]]
      noise_cov: 0.2
      prior: {cov: 0.1}

# Karaliutė, Dučinskas and Šaltytė-Vaisiauskė print no experiment, so these settings are ours.
sgts:
  replicates: 2000 # for the brute-force check
  grid: 60
  sigma_modes: [known, estimated]
  scenarios:
    lattice:
      about: A 6 × 6 lattice with exponential correlation, under five ways to place the classes.
      layout: {lattice: 6}
      designs: [halves, checkerboard, stripes, core-and-ring, random]
      correlation: {range: 2}
      times: 12
      ar: [0.5]
      delta: 1
      curves: {} # error rates against n, T, Δ, the range and the AR coefficient
    irregular:
      about: >-
        Scattered stations with a smoother correlation, a nugget and AR(2) series. The class
        means drift apart from south to north, so Δ varies over the map.
      layout: {scatter: 40}
      designs: [halves]
      correlation: {range: 1, smoothness: 1.5, nugget: 0.1}
      times: 6
      ar: [0.5, -0.3]
      covariates: [y]
      coefficients: [0.25, 0.1, 0, 0.04] # class 1: constant and y; then class 2

# Real data, for `snakemake cases --cores 8`.
cases:
  series:
    macrodata: {data: macrodata}
  stations:
    us_states: {data: us_states}

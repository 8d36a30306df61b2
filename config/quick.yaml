# Both studies in miniature, to try an installation or a cluster.
regression:
  replicates: 200
  block_size: 200
  sizes: [20, 60, 100]
  test_points: 100
  scenarios:
    a:
      lags:
        - [[0.8, 0, 0], [0.2, 0.4, 0.2], [0, 0, 0.5]]
      noise_cov: 0.2
    b:
      lags:
        - [[0.8, 0, 0], [0.2, 0.4, 0.2], [0, 0, 0.5]]
        - [[-0.9, 0, 0], [0, 0.1, 0], [-0.2, 0.2, 0]]
      noise_cov: 0.2

sgts:
  replicates: 500
  grid: 12
  scenarios:
    lattice:
      layout: {lattice: 4}
      designs: [halves, checkerboard]
      correlation: {range: 1}
      times: 3
      delta: 1
      curves: {sides: [4, 12], times: [1, 3], deltas: [1, 2], ranges: [0.5, 1], ar: [0, 0.5]}

# yaml-language-server: $schema=config.schema.json
seed: 1 # with a scenario's name, it fixes every draw

estimation: # the other kinds of study are regression and sgts
  replicates: 2000
  # target_se: {coverage: 0.005} # makes those a pilot, and adds as many as this error needs
  sizes: [25, 100] # the values of n
  measures: [bias, mse, coverage] # also rejection, width, empirical_se and more
  own_methods: # mine.py lies beside this file; each method is compared with the first
    ols: mine:ols
    gls: mine:gls
  scenarios:
    my-process:
      process: {call: "mine:series", options: {rho: 0.6}}
      # sweep: {rho: [0, 0.6, 0.9]} # other values for that option
      # compare: [gls < ols on coverage] # a statement of your own to judge

paper: # a change here simulates nothing
  title: Regression with autocorrelated errors
  manuscript: manuscript.tex # becomes reports/manuscript.pdf, if latexmk is installed
  figures:
    coverage: {measure: coverage, x: n, rows: [scenario], columns: [setting]}
  tables:
    main: {measure: [mse, coverage], rows: [scenario, setting, n, method], columns: [measure]}
  width: 4.75in # of every figure; this fits manuscript.tex, and 88mm a journal's column
  # labels:
  #   methods: {ols: Least squares, gls: Cochrane–Orcutt}

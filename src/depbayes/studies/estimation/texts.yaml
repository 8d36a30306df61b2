# The prose of this study's part of the report. It states no result: those are computed.
heading: The study in detail
introduction:
  - >-
    Each replicate is a data set with a known truth, and all methods see the same ones. The measures
    are those of Morris, White and Crowther, "Using simulation studies to evaluate statistical
    methods". The empirical SE is the standard deviation of an estimate's error, and the model SE is
    the root mean square of the standard errors that the method reports. The gain in precision is
    over the first method, on the replicates where both succeeded.
  - >-
    A rejection rate is a test's size where the truth equals the null, and otherwise its power.
    Coverage and size are called nominal if their rate of errors is between half and 1.5 times what
    it should be, at every sample size and for every estimand.

captions:
  estimation_measure: >-
    A measure of each method that it applies to, with pointwise 95% Monte Carlo intervals.
  estimation_zip: >-
    A zip plot of the intervals, with the truth at zero. They are ranked from the best centred at the
    bottom to the worst at the top, so the colour changes at the coverage. It shows 200 evenly spaced
    ranks of the first 10,000 replicates, at the smallest and largest size and the first and last
    setting, for up to six estimands. Very long intervals are cut.
    depbayes.replicates gives them all.

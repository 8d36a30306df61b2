# The prose of report.html, apart from each study's own. It states no result: those are computed.
title: A simulation study
papers_title: Bayes rules for dependent training data

verdicts: >-
  Each verdict rests on a contrast and its Monte Carlo interval. A statement holds or fails if the
  whole interval lies on one side of its boundary, and is too close to call otherwise. It is mixed
  if it clearly goes both ways, at different sizes or locations. Contrasts are formed within each
  replicate, and paired wherever the draws are shared. There is no verdict on a method that
  diverges, or that fails on more than 1% of the replicates.
claims: >-
  The paper's claims, and our verdicts. A claim is tested only on scenarios that follow the paper's
  assumptions, so one that is not listed was not tested.
swept: " A swept key shows its first value."
findings: >-
  "A < B" says that A is better. The estimate is A's mean minus B's or, for a measure with an ideal,
  A's distance from it minus B's. It is averaged over sizes or locations, on the replicates where
  both succeeded. If either has no exact loss, both are scored on the same test sample. For "within"
  the estimate is an average too, but the statement must be true at each size or location.
some_failures: >-
  Some methods failed or warned on some replicates. Read the section Failures and warnings before
  you trust their means.
no_failures: Every method gave a result on every replicate, with no warning.
failures: >-
  Replicates on which a method raised or gave no finite result, at one size or location or more, and
  those on which it warned. They are not redrawn. Means use the successes, so they flatter a method
  that fails on hard samples.
precision: >-
  The replicates were decided once, from the pilot. The standard error reached is the largest over
  methods, settings and sizes or locations.
provenance: The seed is {seed}. The software was {versions}. These files lie beside this page.

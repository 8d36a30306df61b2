"""What figures and typeset tables call the columns of this study's tables."""

AER_MARGIN = 0.01  # within which the approximation counts as close
RATES = {"bayes": "Bayes error", "aer": "AER", "eer": "EER"}
CURVES = {
    "n": "Stations n",
    "times": "Times T",
    "delta": "Separation Δ",
    "range": "Spatial range",
    "ar": "AR(1) coefficient",
}

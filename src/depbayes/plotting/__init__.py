"""The style of figures and pages, and what a command returns."""

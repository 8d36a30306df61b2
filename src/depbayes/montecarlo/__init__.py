"""The statistics of a simulation study."""

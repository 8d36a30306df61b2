"""The statistics of a simulation study. The author of a study imports from here."""

import lazy_loader

# Names load on first use, so a job that simulates loads no table and no plot.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

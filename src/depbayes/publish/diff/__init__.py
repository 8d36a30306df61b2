"""`depbayes diff`: what changed between two revisions of a study. None of their code is run."""

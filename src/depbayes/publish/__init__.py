"""Tables, figures, LaTeX, the report and the archive."""

"""One function per figure: a table in, a Figure out."""

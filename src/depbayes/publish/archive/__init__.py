"""A study in one zip file for a referee: packing it, and checking it by running it again."""

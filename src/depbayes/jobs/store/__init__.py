"""The stored results: what each is, what its job used, and whether it is still current."""

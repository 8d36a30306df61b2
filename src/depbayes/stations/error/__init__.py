"""The error of a rule over a region, and the designs that lower it, under two error models."""

"""Rules that rewrite what Monty lacks, or does differently, into what it does as Python does."""

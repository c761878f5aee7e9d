"""Modules that Monty lacks, and additions to those that it has. These are translated as scripts are."""

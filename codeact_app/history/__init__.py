"""Finding, counting, exporting and pruning past runs."""

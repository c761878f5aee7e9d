"""A run's record: its transactions, events, states, budgets and the model's history."""

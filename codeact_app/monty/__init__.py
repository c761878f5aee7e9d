"""A CodeAct provider for Agent Framework that runs scripts in the Monty sandbox."""

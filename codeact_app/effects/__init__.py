"""The ledger: every call that may have changed something."""

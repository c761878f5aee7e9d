"""What needs a person's approval, and what stands in for it."""

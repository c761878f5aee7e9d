"""Who a request comes from, and what they may see and do."""

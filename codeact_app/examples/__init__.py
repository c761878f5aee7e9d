"""What a first start sets up, so that there is something to try."""

"""What all pages share: middleware, forms and downloads."""

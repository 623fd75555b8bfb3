"""Changes to notes that exist, and to what is known of them."""

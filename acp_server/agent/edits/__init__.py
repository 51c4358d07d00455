"""Changes to files: planning them, applying what was accepted, and following what becomes of them."""

"""Knowing a secret by its path or its value, and masking it."""

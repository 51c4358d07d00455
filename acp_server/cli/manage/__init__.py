"""The work behind the managing commands, such as `baton sessions` and `baton setup`, and what they share."""

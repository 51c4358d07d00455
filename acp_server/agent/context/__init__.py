"""What the model is given: the system prompt, skills and roles, and keeping it within the window."""

"""Whether a call may run: the policy, proposing and answering, and what surfaces show of it."""

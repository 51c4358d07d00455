"""Credentials that take work to get: from a command, a cloud's own library or a sign-in. Each loads when used."""

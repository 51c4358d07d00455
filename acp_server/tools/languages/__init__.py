"""Code intelligence from the language servers that the user has: lookups, renames and new errors."""

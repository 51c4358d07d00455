"""A session: its log and state, and creating, finding, pinning, titling and handing it off."""

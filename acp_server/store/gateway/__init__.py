"""The gateway's tables: routes, outgoing posts, pairings and handoffs."""

def socket_options(settings):
    """Keyword arguments for socket.create_connection."""
    return {"address": (settings["host"], 80), "timeout": settings["timeout"]}


def longest_wait(settings):
    return settings["timeout"] * (settings["retries"] + 1)

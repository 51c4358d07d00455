"""A turn: `queue` waits for the lock, `runner` starts and closes it, `loop` asks the model, `tool_calls` acts."""

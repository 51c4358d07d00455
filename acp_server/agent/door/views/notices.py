"""What users are told of changes to a session that carry no text of their own."""

COMPACTED = "The earlier context was summarised; the full history is kept."
REWOUND = "The session was rewound; the model has forgotten the last turns above."


def moved_to(root: str) -> str:
    return f"This session now works in {root}."


def restored(root: str) -> str:
    return f"↪ restored workspace dir: {root}"

"""What users are told of events that carry no text of their own."""

COMPACTED = "The earlier context was summarised; the full history is kept."
REWOUND = "The session was rewound; the model has forgotten the last turns above."


def moved_to(root: str) -> str:
    return f"This session now works in {root}."

"""The model's tools. A tool says what permission it needs and does its work; the engine decides on permission."""

"""The one door into the engine. Front ends import from this package, and from nothing else below them."""

"""The state that the field process owns, and every rule for changing it."""

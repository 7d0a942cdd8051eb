"""Names what is wrong with a field, and how to mend it."""

"""What everything shares: tags, records, names, documents and stored files."""

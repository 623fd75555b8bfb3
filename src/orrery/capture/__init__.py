"""What proposes notes: the user's requests, enrichment, the staging folder, documents."""

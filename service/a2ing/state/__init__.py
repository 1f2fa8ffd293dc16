"""What all workers share: labels, requests, the journal, and their stored formats."""

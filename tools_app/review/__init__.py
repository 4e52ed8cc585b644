"""Looking back at sessions: forks, findings, search, the audit, and files in and out."""

"""Looking back at sessions: findings, search, the overview, verdicts and the audit."""

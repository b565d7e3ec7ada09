"""Built on the front door: preparing a table, back-tests, totals, summaries and fine-tuning."""

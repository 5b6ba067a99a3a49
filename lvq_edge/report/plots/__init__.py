"""The plots of the report. Each draws on `ax`, or on a new figure, and returns it."""

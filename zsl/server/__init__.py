"""The web server behind `zsl label` and `zsl serve`."""

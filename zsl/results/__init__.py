"""A classifier's predictions and scores, and their forms: CSV, JSON, a page, and other tools' formats."""

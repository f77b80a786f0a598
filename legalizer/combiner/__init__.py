"""The machinery of combining. The stock combines are in `legalizer.combines`."""

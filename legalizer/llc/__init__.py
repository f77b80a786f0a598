"""What llc-22 does with our output: what it folds away, selects otherwise or gets wrong."""

"""What llc-22 does with our output: the quieting that it folds away, and its crashes."""

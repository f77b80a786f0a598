"""The check of the whole pipeline: IR through llc, gisel and llc again, against its source."""

"""The stage between a sensor's values and the classifier."""

"""What makes the judge's weights: a simulator, a data set and a trainer. None of it is installed."""

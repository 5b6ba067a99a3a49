"""Setting reject thresholds, gamma and conformal limits on rows that training did not see."""

"""Retrain, judge, publish."""

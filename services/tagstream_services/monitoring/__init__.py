"""What every service shows of itself: metrics, health and logs."""

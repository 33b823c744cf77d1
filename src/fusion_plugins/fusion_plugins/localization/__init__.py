"""The `localization` plugin and its Kalman filter."""

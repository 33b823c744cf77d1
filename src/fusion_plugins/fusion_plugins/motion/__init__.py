"""The truck's own motion, from wheels, gyro and steering."""

"""What the readers of CAN logs and of tables share."""

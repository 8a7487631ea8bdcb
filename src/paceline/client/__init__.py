"""What the clients of all venues share."""

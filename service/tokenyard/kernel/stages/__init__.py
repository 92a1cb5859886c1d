"""What happens to a text before the model: finding added tokens, normalizing, and splitting into words."""

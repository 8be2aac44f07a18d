"""Fine-tuning: one loop, fed by a source of examples and a loss for each."""

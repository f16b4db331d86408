"""Fine-tuning: SFT and RL."""

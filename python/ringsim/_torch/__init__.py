"""What needs PyTorch. `import ringsim` loads none of it."""

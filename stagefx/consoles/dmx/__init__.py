"""Direct DMX output over sACN and Art-Net."""

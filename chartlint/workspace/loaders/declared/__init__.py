"""What all deployers share: a chart that a file declares, with its values."""

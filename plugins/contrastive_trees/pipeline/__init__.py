"""What stands around the trees: wrappers, calibration, and the steps before them."""

"""Reading images and seeds from files, and writing results to them."""

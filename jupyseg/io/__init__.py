"""Reading images and seeds, writing results, and rendering both as pictures."""

"""What each chart shows, and its two forms: a file, and a figure on the page."""

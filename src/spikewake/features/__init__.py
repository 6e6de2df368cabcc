"""Log-mel features: their filter banks and units, and where a word lies in them."""

"""R formula text to terms to matrices, remembered for prediction."""

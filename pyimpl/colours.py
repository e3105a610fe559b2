"""The colours of every figure: Okabe and Ito's, which stay distinct under colour blindness."""

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#777777")

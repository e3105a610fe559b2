from .fit import fit_bayes as fit_bayes

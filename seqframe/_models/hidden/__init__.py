"""Hidden Markov models. `model` scores sequences and `baum_welch` fits; the rest serves them."""

"""Trains the local reasoner's weights from the model-labelled examples in this folder."""

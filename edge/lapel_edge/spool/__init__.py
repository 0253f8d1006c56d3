"""The encrypted queue on disk between capture and the models, and the state that they share."""

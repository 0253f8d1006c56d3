"""The pretrained models: where they are cached, and how they are run."""

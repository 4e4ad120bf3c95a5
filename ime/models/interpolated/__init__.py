"""Count-based language models that are interpolated with a Modified Kneser-Ney base model."""

"""The model toolkit: trainers and model classes. Typing at the defaults imports none of it."""

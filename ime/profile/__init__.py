"""The user model: what the engine learns about one user, and its storage on disk."""

from ime.profile.learning.learner import Learner
from ime.profile.profile import Profile

__all__ = ["Learner", "Profile"]

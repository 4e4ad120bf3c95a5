"""Import of dictionaries and of a user's own writing into a profile, and export of its words."""

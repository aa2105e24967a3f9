"""Filling an image library from Wikimedia Commons, with the credits that its licences require."""

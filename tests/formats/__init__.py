"""A state folder in each released storage format. Every later release must open them all."""

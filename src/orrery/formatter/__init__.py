"""The one rendering of a Recall, with its reason lines and source labels."""

"""Rules that are checked: before an agent acts, and in any change to the repository."""

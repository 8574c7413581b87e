"""What each kind adds to the common rules: defaults, validation, and fields that the server fills in."""

"""What every layer may use: errors, options, durations and text."""

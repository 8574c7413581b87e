"""What every layer may use: errors, options, time, text and threads."""

"""The public classes. Each checks its caller's arguments, and hands the work to another folder."""

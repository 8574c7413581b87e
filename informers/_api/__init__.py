"""The classes that users start from. Each checks arguments, and hands the work to another folder."""

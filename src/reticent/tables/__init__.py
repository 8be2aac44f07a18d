"""Reading and writing records, in the forms that users have."""

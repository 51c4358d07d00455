"""Reading and writing a file through whoever holds it: an editor, the ACP client or the disk."""

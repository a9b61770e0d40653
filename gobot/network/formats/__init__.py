"""Reading and writing network files, in our format and in KataGo's."""

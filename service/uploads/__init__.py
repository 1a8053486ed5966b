"""Files as people save them, to the rows of a data set."""

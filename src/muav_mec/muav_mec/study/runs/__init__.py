"""`muav-mec study`: learners x seeds x scenario values, from a file to figures and a report."""

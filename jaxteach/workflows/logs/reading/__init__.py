"""Reading logs: from a CSV file or a data frame to checked, ordered rows."""

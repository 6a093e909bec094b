"""What users write: scenarios, sites and fleet files, and how they are read and checked."""

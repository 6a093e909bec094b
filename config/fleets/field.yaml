# The paper's tasks and radio on a small field, under field conditions.
format: 2
area_m: 300

# Sent after each round of training, and once more when the policy has been exported.

float64 fraction      # Of the budget, from 0 to 1.
uint64 steps          # Gradient updates so far.
float64 seconds       # Spent on training so far.

# From the latest validation, on episodes that training does not see.
float64 success_rate
float64 jain
float64 worst_device
float64 reward        # The paper's, per slot.

string policy         # Path of the ONNX file; empty until it is written.

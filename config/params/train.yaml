# Node settings for train.launch.py. The learner's own settings are in the file that `settings:=` names.

/**/trainer:
  ros__parameters:
    device: cpu  # cpu, cuda or cuda:N

"""The processes of a training run, and the job that their parameters ask for. It loads no torch."""

import importlib.util
import os
import time
from pathlib import Path

from muav_mec.errors import InputError
from muav_mec.learning.job import Job, make_job
from muav_mec.ros.bringup.options import TrainOptions
from muav_mec.ros.bringup.parameter_file import read_tunings
from muav_mec.ros.bringup.parameters import JobParameters, TrainerTuning
from muav_mec.ros.bringup.program import Program, Role, our_node, recorder

_LIBRARIES = ("torch", "onnx", "onnxscript", "tensorboard", "matplotlib")


def describe_training(options: TrainOptions) -> list[Program]:
    job_of(options)
    tuning = read_tunings(options.params_file, {"trainer": TrainerTuning}, options.namespace)["trainer"]
    parameters = options.model_dump(include=set(JobParameters.model_fields)) | tuning
    return [our_node(options, "trainer", Role.MAIN, parameters), *recorder(options)]


def job_of(parameters: JobParameters) -> Job:
    if parameters.mode == "resume" and not parameters.out:
        raise InputError("out: is missing; give the folder of the run to resume")
    job = make_job(
        parameters.scenario,
        parameters.seed,
        settings=Path(parameters.settings) if parameters.settings else None,
        steps=parameters.steps or None,
        seconds=parameters.seconds or None,
        overrides=parameters.overrides,
    )
    if missing := [name for name in _LIBRARIES if importlib.util.find_spec(name) is None]:
        raise InputError(f"training needs {', '.join(missing)}; run pip install {' '.join(missing)}")
    return job


def folder_of(parameters: JobParameters) -> Path:
    name = f"{Path(parameters.scenario).stem}-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
    return Path(parameters.out or Path("runs", name)).absolute()

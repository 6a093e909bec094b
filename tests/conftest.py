import numpy as np
import pytest
import yaml
from hypothesis import HealthCheck, settings

from muav_mec.cli.main import main
from muav_mec.model.luck import episode_seeds
from muav_mec.model.scenario import load_scenario
from muav_mec.model.simulator import Simulator
from muav_mec.study.evaluation import evaluate
from muav_mec.study.trace import Trace

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def start():
    """start("paper", episodes, seed, **{dotted key with __ for the dot: value}) gives a simulator."""

    def make(name="paper", episodes=1, seed=0, **values):
        scenario = load_scenario(name).updated({key.replace("__", "."): v for key, v in values.items()})
        return Simulator(scenario, episode_seeds(seed, episodes))

    return make


@pytest.fixture
def traced(tmp_path):
    """traced(scenario, policy, episodes) evaluates the policy, and gives the arrays of its trace file."""

    def traced(scenario, policy, episodes=2):
        trace = Trace(tmp_path / "traced.npz", scenario, episodes)
        evaluate(scenario, policy, episodes, trace=trace)
        trace.save()
        with np.load(tmp_path / "traced.npz") as stored:
            return dict(stored)

    return traced


@pytest.fixture
def cli(capsys):
    """Runs a command in this process; gives its status, standard output and standard error."""

    def run(*words):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def write_yaml(tmp_path):
    def write_yaml(name, data):
        (tmp_path / name).write_text(yaml.safe_dump(data))
        return tmp_path / name

    return write_yaml

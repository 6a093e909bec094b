"""Score a policy without ROS or torch."""

import argparse

from muav_mec.cli import common


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_scenario_arguments(parser)
    parser.add_argument("--policy", metavar="P", help=common.POLICY_HELP)
    parser.add_argument("--episodes", type=common.whole_number(1, 100_000), default=64, metavar="E")
    common.add_output_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from muav_mec.model.scenario import load_scenario
    from muav_mec.model.trace import Trace
    from muav_mec.policy.catalog import default_policy
    from muav_mec.study.evaluation import evaluate

    scenario = load_scenario(args.scenario)
    trace = Trace(args.trace, scenario, args.episodes) if args.trace else None
    tally = evaluate(scenario, args.policy or default_policy(args.scenario), args.episodes, args.seed, trace=trace)
    if trace:
        trace.save()
    common.print_metrics(tally.summary(), args.json)
    return 0

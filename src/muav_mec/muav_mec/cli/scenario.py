"""Print a scenario with every key and its meaning, as a file to start from."""

import argparse

from muav_mec.cli import common
from muav_mec.config.arguments import ScenarioArguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_options(parser, ScenarioArguments)
    parser.add_argument("name", nargs="?", metavar="S", help="the same as --scenario")
    parser.add_argument(
        "--json", action="store_true", help="print it as a trace stores it, with a site's points in metres"
    )


def run(args: argparse.Namespace) -> int:
    from muav_mec.config.loading import load_with_site
    from muav_mec.config.template import commented_yaml

    loaded = load_with_site(args.name or args.scenario, args.set)
    common.print_lines([loaded.scenario.model_dump_json()] if args.json else commented_yaml(loaded))
    return 0

"""Write a checkpoint's best policy as one self-contained ONNX file, checked against torch."""

import argparse
import sys
from pathlib import Path

from muav_mec.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "checkpoint", type=Path, metavar="CHECKPOINT", help="a checkpoint, or its run's folder"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="F.onnx")
    parser.add_argument("--network", metavar="FILE.py:Class", help="the network of your own that the run had")


def run(args: argparse.Namespace) -> int:
    from muav_mec.learning.export import check_replaceable, export_policy
    from muav_mec.learning.storage.checkpoint import load_checkpoint
    from muav_mec.user_code import is_reference, read_code

    check_replaceable(args.out)
    checkpoint = load_checkpoint(args.checkpoint)
    job, network = checkpoint.job, checkpoint.job.settings.network
    if is_reference(network):
        if not is_reference(args.network):
            raise InputError(f"{args.checkpoint}: a checkpoint holds no code; give --network with {network}")
        settings = job.settings.with_code({"network": read_code(args.network)})
        checkpoint.job = job.model_copy(update={"settings": settings})
    elif args.network:
        raise InputError(f"--network: this run has the built-in network {network}; leave the option out")
    worst = export_policy(checkpoint, args.out)
    print(f"Agrees with torch to {worst:.1e} in flight.", file=sys.stderr)
    print(args.out)
    return 0

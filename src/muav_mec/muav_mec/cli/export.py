"""Write a checkpoint's best policy as one self-contained ONNX file, checked against torch."""

import argparse
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "checkpoint", type=Path, metavar="CHECKPOINT", help="a checkpoint, or its run's folder"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="F.onnx")


def run(args: argparse.Namespace) -> int:
    from muav_mec.learning.export import check_replaceable, export_policy
    from muav_mec.learning.storage.checkpoint import load_checkpoint

    check_replaceable(args.out)
    worst = export_policy(load_checkpoint(args.checkpoint), args.out)
    print(f"Agrees with torch to {worst:.1e} in flight.", file=sys.stderr)
    print(args.out)
    return 0

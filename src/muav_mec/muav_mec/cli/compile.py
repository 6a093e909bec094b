"""Compile the per-slot code now, so that no later command or flight waits for it."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The result is kept in the folder MUAV_MEC_CACHE (default: ~/.cache/muav_mec)."


def run(args: argparse.Namespace) -> int:
    from muav_mec.precompile import compile_kernels

    compile_kernels()
    return 0

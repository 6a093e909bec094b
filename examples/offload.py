"""A device offloads one recording. UAV, TOKEN and CA are those that `./run testbed --load 0` prints."""

import asyncio
import os

import numpy as np

from muav_mec.serving.client import Device, NotServedError
from muav_mec.serving.tones import tones


async def main():
    recording = (3000 * np.sin(2 * np.pi * 0.05 * np.arange(512))).astype("<i2").tobytes()
    async with Device([os.environ["UAV"]], os.environ["TOKEN"], os.environ["CA"]) as device:
        try:
            print("from the fleet:", await device.offload("tones", recording, deadline_s=0.5))
        except NotServedError as refusal:
            print(f"computed here, as {refusal}:", [tones(recording)])


asyncio.run(main())

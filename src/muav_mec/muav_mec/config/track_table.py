"""The tracks in a file: which device was where, and when."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from muav_mec.config.geodesy import Frame
from muav_mec.config.layout import MAX_DEVICES
from muav_mec.config.map_files.names import owners_in
from muav_mec.config.map_files.positions import Positions, read_positions, with_a_position
from muav_mec.config.map_files.reading import read_sheet
from muav_mec.config.map_files.sheet import Request, Sheet
from muav_mec.config.map_files.times import read_times_s, time_column
from muav_mec.config.motion import MAX_FIXES, MAX_TRACK_S
from muav_mec.config.site import FileMotion
from muav_mec.config.site_table import Table

MAX_TRACK_BYTES = 30_000_000

_FASTEST_MPS = 1000.0  # As for the motion models.
_TIME_DIGITS = 6


class Fixes(NamedTuple):
    positions: Positions
    time_s: NDArray[np.floating]  # [fix] since the start of an episode
    rows: dict[str, list[int]]  # Each device's fixes, by its id.

    def tracks(self, frame: Frame) -> list[NDArray[np.floating]]:
        """Each device's [fix, 3] time_s, x_m and y_m, in the order of time."""
        fixes = np.column_stack([self.time_s, self.positions.in_metres(frame)])
        tracks, doubled, jumps = [], [], []
        for given in self.rows.values():
            rows = np.array(given)[self.time_s[given].argsort(kind="stable")]
            step = np.diff(fixes[rows], axis=0)
            step_s, step_m = step[:, 0], np.hypot(step[:, 1], step[:, 2])
            doubled += rows[1:][(step_s == 0) & (step_m > 0)].tolist()
            jumps += rows[1:][step_m > _FASTEST_MPS * step_s].tolist()
            tracks.append(fixes[rows[np.append(True, step_s > 0)]])
        sheet = self.positions.sheet
        if doubled:
            raise sheet.fault(
                doubled, "a device is in two places at one time; give each its own id, or finer times"
            )
        if jumps:
            raise sheet.fault(
                jumps,
                f"a device gets here at over {_FASTEST_MPS:g} m/s; "
                "remove false fixes, and check the unit of time",
            )
        return tracks

    def devices_in(self, table: Table) -> list[int]:
        """For each track, the device of the layout that has its id, or else its name."""
        error, layout = self.positions.sheet.request.error, table.positions.sheet

        def lacking(keys: Sequence[str]) -> list[str]:
            return sorted(self.rows.keys() - set(keys))

        keys = min(table.ids or [], table.names or [], key=lambda each: len(lacking(each)))
        if unknown := lacking(keys):
            raise error(
                f"{layout.request.path} has no device with the id or name {repr(unknown[:10])[1:-1]}; "
                "add it there, or remove devices.layout"
            )
        devices = defaultdict(list)
        for device, key in enumerate(keys):
            devices[key].append(device)
        for key in self.rows:
            if len(devices[key]) > 1:
                raise layout.fault(devices[key], f"a track is of {key!r}; give each device a name of its own")
        return [devices[key][0] for key in self.rows]


def read_fixes(file: FileMotion) -> Fixes:
    advice = "export fewer devices, a shorter time, or a fix every few seconds"
    sheet = with_a_position(
        read_sheet(Request(file, "devices.motion", True, MAX_TRACK_BYTES, MAX_FIXES, advice))
    )
    times = time_column(sheet)
    positions = read_positions(sheet, {"time": sheet.column(times)})
    time_s, rows = read_times_s(sheet, times, positions.mark), _rows_by_id(sheet)
    span_s, start_s = time_s.max(), file.start_s or 0.0
    if span_s > MAX_TRACK_S:
        raise sheet.fault(
            np.flatnonzero(abs(time_s - np.median(time_s)) > MAX_TRACK_S / 2),
            f"the times span {span_s:g} s, and the limit is {MAX_TRACK_S:g} s; correct or remove them",
        )
    if start_s >= span_s > 0:
        raise sheet.request.error(
            f"ends {span_s:g} s after its first fix; keep devices.motion.start_s below that"
        )
    sheet.notes.append(f"{len(time_s):,} fixes cover {span_s:g} s.")
    return Fixes(positions, (time_s - start_s).round(_TIME_DIGITS), rows)


def _rows_by_id(sheet: Sheet) -> dict[str, list[int]]:
    rows, fixes = defaultdict(list), len(sheet.numbers)
    if not (owners := owners_in(sheet)):
        sheet.notes.append("No column gives an id, so all fixes are of one device.")
    for row, owner in enumerate(owners or [""] * fixes):
        rows[owner].append(row)
    if owners and "" in rows:
        raise sheet.fault(rows[""], "the id is empty; fill it in, or delete the row")
    if len(rows) == fixes:
        raise sheet.request.error(
            "no device has two fixes, so none would move; give the fixes of each the same id, "
            "or give the file as devices.layout"
        )
    if len(rows) > MAX_DEVICES:
        raise sheet.request.error(f"past the limit of {MAX_DEVICES} devices; export fewer")
    spellings: dict[str, str] = {}
    for owner, own in rows.items():
        twin = spellings.setdefault(unicodedata.normalize("NFKC", owner).casefold().rstrip("."), owner)
        if twin != owner:
            raise sheet.fault(
                own[0], f"the ids {twin!r} and {owner!r} nearly agree; make them equal, or distinct"
            )
    return dict(rows)

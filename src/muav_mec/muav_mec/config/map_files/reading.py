"""Opens a file by the ending of its name."""

import io
import zipfile

from muav_mec.config.map_files import features, tables
from muav_mec.config.map_files.sheet import Request, Sheet
from muav_mec.config.schema import read_limited
from muav_mec.errors import InputError

_MOST_UNPACKED = 10  # Times the limit on the file's size.
_READERS = {
    ".xlsx": tables.read_workbook,
    ".xlsm": tables.read_workbook,
    ".geojson": features.read_geojson,
    ".json": features.read_geojson,
    ".kml": features.read_xml,
    ".kmz": features.read_kmz,
    ".gpx": features.read_xml,
    ".xml": features.read_xml,
}
_UNREAD = (".xls", ".ods", ".numbers", ".shp", ".dbf", ".gpkg", ".zip", ".gz", ".parquet")


def read_sheet(request: Request) -> Sheet:
    """A file with any other ending is taken for CSV."""
    suffix = request.path.suffix.lower()
    if suffix in _UNREAD:
        raise request.error(f"{suffix} files are not read; save it as CSV, xlsx, GeoJSON, KML or GPX")
    data = read_limited(request.path, request.most_bytes)
    if suffix not in _READERS:
        return tables.read_csv(request, data)
    try:
        if suffix in (".xlsx", ".xlsm", ".kmz"):
            most_bytes = _MOST_UNPACKED * request.most_bytes
            if sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist()) > most_bytes:
                raise request.error(f"unpacks to more than the limit of {most_bytes // 1000:,} kB")
        return _READERS[suffix](request, data)
    except InputError:
        raise
    except Exception as error:  # The libraries report a damaged file as many kinds of built-in error.
        cause = str(error).partition("\n")[0]
        raise request.error(f"not a valid {suffix} file ({cause:.200}); export it again") from None

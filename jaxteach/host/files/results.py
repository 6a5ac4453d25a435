"""Results files: netCDF, which xarray and many other tools open."""

import io
from pathlib import Path

import xarray as xr

from jaxteach.errors import InputError, located
from jaxteach.host.files.atomic import replacing
from jaxteach.host.files.text import PathLike, check_format, opened
from jaxteach.host.runtime.machine import size_text

FORMAT = 1
FILE_NAME = "results.nc"
LIMIT = 64 * 10**9


def save_results(results: xr.Dataset, path: PathLike) -> None:
    """Write `results`, compressed and with checksums."""
    encoding = {
        name: {"zlib": True, "complevel": 1, "fletcher32": True} for name in results.data_vars
    }
    # HDF5 does not survive a failed write, so it writes to memory.
    buffer = io.BytesIO()
    results.to_netcdf(buffer, engine="h5netcdf", encoding=encoding)
    with replacing(path) as file:
        file.write(buffer.getbuffer())


def load_results(path: PathLike) -> xr.Dataset:
    """Read the results that `sweep` saved, from their folder or their file.

    Example:
        >>> _ = jaxteach.sweep(scenario, [jaxteach.RandomTeacher()], seeds=5, out=tmp_path)
        >>> jaxteach.load_results(tmp_path).sizes["seed"]
        5
    """
    path = Path(path) / FILE_NAME if Path(path).is_dir() else Path(path)
    with located(path), opened(path, LIMIT) as file:
        try:
            with xr.open_dataset(file, engine="h5netcdf") as results:
                if "fingerprint" not in results.attrs:
                    raise InputError("these are not jaxteach results")
                check_format(results.attrs.get("format"), FORMAT)
                if results.nbytes > LIMIT:
                    raise InputError(
                        f"they take {size_text(results.nbytes)}, and the limit is "
                        f"{size_text(LIMIT)}"
                    )
                return results.load()
        except InputError:
            raise
        except (OSError, ValueError, KeyError, RuntimeError) as error:
            raise InputError(
                f"not a whole results file; run the experiment again to rebuild it ({error})"
            ) from None

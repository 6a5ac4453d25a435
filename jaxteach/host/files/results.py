"""Results files: netCDF, which xarray and many other tools open."""

import io
import json
from pathlib import Path

import numpy as np
import xarray as xr

from jaxteach.errors import InputError, located
from jaxteach.host.files.atomic import replacing
from jaxteach.host.files.integrity import checksum, require_whole
from jaxteach.host.files.text import PathLike, check_format, opened
from jaxteach.host.runtime.machine import size_text

FORMAT = 1
FILE_NAME = "results.nc"
LIMIT = 64 * 10**9


def with_estimate(results: xr.Dataset) -> xr.Dataset:
    """Add `estimate`, which is `teacher_estimate` on θ's own axis, in the same memory."""
    own, axis = results.variables.get("teacher_estimate"), "teacher_estimate_0"
    if own is None or "estimate" in results.variables or own.dims[-1:] != (axis,):
        return results
    if own.shape[-1] != results.sizes.get("component"):  # the learner has other features
        return results
    return results.assign(estimate=((*own.dims[:-1], "component"), own.data))


def save_results(results: xr.Dataset, path: PathLike) -> None:
    """Write `results`, compressed and with checksums."""
    if "estimate" in results.data_vars and "teacher_estimate" in results:
        results = results.drop_vars("estimate")
    encoding = {
        name: {"zlib": True, "complevel": 1, "fletcher32": True}
        for name, variable in results.variables.items()
        if variable.dtype.kind in "biuf"
    }
    # HDF5 does not survive a failed write, so it writes to memory.
    buffer = io.BytesIO()
    results.to_netcdf(buffer, engine="h5netcdf", encoding=encoding)
    with replacing(path) as file:
        file.write(buffer.getbuffer())
        file.write(checksum(buffer.getbuffer()))


def load_results(path: PathLike) -> xr.Dataset:
    """Read the results that `sweep` saved, from their folder or their file.

    Raises:
        InputError: If the file is damaged.

    Example:
        >>> _ = jaxteach.sweep(scenario, [jaxteach.RandomTeacher()], seeds=5, out=tmp_path)
        >>> jaxteach.load_results(tmp_path).sizes["seed"]
        5
    """
    path = Path(path) / FILE_NAME if Path(path).is_dir() else Path(path)
    with located(path), opened(path, LIMIT) as file:
        try:
            require_whole(file)
            file.seek(0)
            with xr.open_dataset(file, engine="h5netcdf") as results:
                if "fingerprint" not in results.attrs:
                    raise InputError("these are not jaxteach results")
                check_format(results.attrs.get("format"), FORMAT)
                if results.nbytes > LIMIT:
                    raise InputError(
                        f"they take {size_text(results.nbytes)}, and the limit is "
                        f"{size_text(LIMIT)}"
                    )
                _require_seeds(results)
                return with_estimate(results.load())
        except (InputError, MemoryError):
            raise
        except Exception as error:  # damage can come out of the libraries as any kind
            raise InputError(
                f"damaged, or not a whole results file; run the experiment again to rebuild it "
                f"({error})"
            ) from None


def _require_seeds(results: xr.Dataset) -> None:
    """Older files have no checksum on their seeds. All but a few in place is no selection."""
    run = json.loads(results.attrs.get("configuration", "{}")).get("run", {})
    if (count := results.sizes.get("seed", 0)) == run.get("seeds"):
        wrong = np.count_nonzero(results["seed"].values != np.arange(count))
        if 0 < wrong < count / 4:
            raise ValueError("some of its seeds are misnumbered")

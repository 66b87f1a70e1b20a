"""A script that installs one conda-forge package: `conda.py PACKAGE VERSION PREFIX SCRATCH`.

It has a process to itself because rattler's threads can crash the interpreter as it shuts down.
A failure is exit code 1, with the reason on standard error.
"""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def _install(package: str, version: str, prefix: Path, scratch: Path) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        [f"{package} =={version}"],
        gateway=rattler.Gateway(cache_dir=scratch / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records, prefix, cache_dir=scratch / "packages", execute_link_scripts=False, show_progress=False
    )


if __name__ == "__main__":
    try:
        asyncio.run(_install(sys.argv[1], sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4])))
    except Exception as error:  # rattler's errors share no narrower base
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)

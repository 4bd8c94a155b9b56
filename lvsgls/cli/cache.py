"""lvsgls cache: show or empty the stage cache."""

import shutil
from collections.abc import Sequence

from lvsgls.core.errors import unknown_choice


def cache(arguments: Sequence[str]) -> int:
    """lvsgls cache [clear]"""
    from lvsgls.storage.cache_folder import cache_folder, size_cap, stored_files

    if list(arguments) not in ([], ["show"], ["clear"]):
        raise unknown_choice("cache command", " ".join(arguments), ["show", "clear"])
    folder = cache_folder()
    files = stored_files(folder)
    size = f"{sum(file.size for file in files) / 1e9:.2f} GB in {len(files)} files"
    if "clear" in arguments:
        if folder.exists():
            shutil.rmtree(folder)
        print(f"Cleared {size} from {folder}")
    else:
        print(
            f"{folder}\n{size}; the cap is {size_cap() / 1e9:g} GB (LVSGLS_CACHE_GB). To empty it: lvsgls cache clear"
        )
    return 0

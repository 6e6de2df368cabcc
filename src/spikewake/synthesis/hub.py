"""Files from the model hub, and the networks in them."""

from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path, PurePosixPath

import onnxruntime
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import HfHubHTTPError

from spikewake.errors import DownloadError, TrainingError


def fetch(repository: str, path: str, folder: Path, announce: Callable[[], None] = lambda: None) -> Path:
    """A file of that name anywhere under the folder is taken as it is, with no connection."""
    if held := min(folder.rglob(PurePosixPath(path).name), default=None):
        return held
    announce()
    try:
        return Path(hf_hub_download(repository, path, local_dir=folder, token=False))
    except Exception as fault:  # those of the hub, of its HTTP client and of the disk have no common base
        cause = fault if isinstance(fault, HfHubHTTPError) else fault.__cause__ or fault
        if isinstance(cause, HfHubHTTPError) and cause.response.status_code == HTTPStatus.NOT_FOUND:
            raise DownloadError(f"the model hub has no {PurePosixPath(path).name} in {repository} (404)") from None
        reason = str(cause).strip().partition("\n")[0]
        raise DownloadError(f"cannot download {path}: {reason}") from None


def fetch_network(repository: str, path: str, folder: Path, announce: Callable[[], None]) -> Path:
    """One that arrives damaged is not kept, so the next run tries again."""
    held = set(folder.rglob("*.onnx"))
    if (file := fetch(repository, path, folder, announce)) not in held:
        try:
            load_session(file, 1)
        except TrainingError:
            file.unlink()
            raise
    return file


def load_session(path: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    try:
        return onnxruntime.InferenceSession(path, options)
    except Exception:  # its errors have no base of their own
        raise TrainingError(f"{path.name} is damaged, or is not a voice") from None

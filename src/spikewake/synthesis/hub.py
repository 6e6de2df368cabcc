"""Files from the model hub, and the networks in them."""

from collections.abc import Callable, Sequence
from http import HTTPStatus
from pathlib import Path, PurePosixPath

import onnx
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


def _cut(path: Path, outputs: Sequence[str]) -> bytes:
    graph = (network := onnx.load(path)).graph
    graph.value_info.extend(onnx.ValueInfoProto(name=name) for name in outputs)
    part = onnx.utils.Extractor(network).extract_model([x.name for x in graph.input], list(outputs))
    return bytes(part.SerializeToString())


def load_session(path: Path, threads: int, outputs: Sequence[str] = ()) -> onnxruntime.InferenceSession:
    """With `outputs`, it is the part of the network that gives those tensors."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    try:
        return onnxruntime.InferenceSession(_cut(path, outputs) if outputs else path, options)
    except Exception:  # their errors have no base of their own
        raise TrainingError(f"{path.name} is damaged, or is not a voice") from None

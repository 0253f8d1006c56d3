"""Loading a model into ONNX Runtime."""

from pathlib import Path
from typing import TYPE_CHECKING

from lapel.errors import ModelError

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

_FATAL_ONLY = 4


def load_session(
    file: Path, if_unreadable: str, *, threads: int = 0, keep_buffers: bool = False
) -> "InferenceSession":
    """With `threads` at 0, it takes one for each core.

    With `keep_buffers`, the working memory of its largest run stays allocated for the next.
    """
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    options.intra_op_num_threads = threads
    options.enable_cpu_mem_arena = options.enable_mem_pattern = keep_buffers
    # Spinning threads would take the cores that Whisper needs.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        return onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
    except Exception as error:  # the runtime's errors share no narrower class
        raise ModelError(if_unreadable) from error

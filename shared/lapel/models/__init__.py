"""The pretrained models: where they are cached, and how they are run."""

import os

# ONNX Runtime reports to Microsoft from native threads, even after `disable_telemetry_events`,
# unless this is set before it starts. `import lapel` comes through here.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

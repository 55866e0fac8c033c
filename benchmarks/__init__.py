"""Measurements that the docs quote. None of them is a test."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # the peers load ONNX Runtime too

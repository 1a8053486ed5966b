import torch

from probeserve.models.transfer import to_device


def test_ids_reach_a_device_that_is_neither_a_cpu_nor_cuda():
    assert to_device([[1, 2], [3]], torch.device("meta")).device.type == "meta"

import pytest

from offline_assistant.inference import devices

GIB = 1024**3


@pytest.mark.parametrize(("free_gib", "layers"), [([24], 33), ([5], 16), ([3, 3], 16), ([0.5], 0), ([], 0)])
def test_as_many_layers_go_to_the_gpus_as_fit_beside_a_reserve(free_gib, layers):
    gpus = [devices.Device("GPU", True, int(free * GIB), 24 * GIB) for free in free_gib]
    assert devices.layers_that_fit(gpus, 33, 8 * GIB) == layers


def test_the_build_reports_its_cpu():
    assert devices.cpu_name() and devices.features()

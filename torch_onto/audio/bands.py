"""A spectrum's power in mel bands, on a CPU. Importing this imports Numba."""

import numpy as np

from .._compiled import compiled


@compiled
def band_powers(spectra: np.ndarray, filters: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """``abs(spectra) ** 2 @ filters.T``, over only each filter's span of bins."""
    bands = np.empty((len(spectra), len(filters)), np.float32)
    power = np.empty(spectra.shape[1], np.float32)
    for frame in range(len(spectra)):
        for index in range(len(power)):
            power[index] = spectra[frame, index].real ** 2 + spectra[frame, index].imag ** 2
        for band in range(len(filters)):
            total = np.float32(0)
            for covered_bin in range(spans[band, 0], spans[band, 1]):
                total += power[covered_bin] * filters[band, covered_bin]
            bands[frame, band] = total
    return bands

"""Points through homographies."""

from ..arrays import Matrix, Table
from ..compiled import inline


def projected(homography: Matrix, points: Table) -> Table:
    """N x 2 of them."""
    mapped = points @ homography[:, :2].T + homography[:, 2]
    return mapped[:, :2] / mapped[:, 2:]


@inline
def project(homography: Matrix, x: float, y: float) -> tuple[float, float]:
    scale = 1 / (homography[2, 0] * x + homography[2, 1] * y + homography[2, 2])
    return (
        (homography[0, 0] * x + homography[0, 1] * y + homography[0, 2]) * scale,
        (homography[1, 0] * x + homography[1, 1] * y + homography[1, 2]) * scale,
    )

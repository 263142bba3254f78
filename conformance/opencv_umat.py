#!/usr/bin/env python3
"""Run one OpenCV operation, or all, through OpenCL (UMat) and on the CPU (Mat), and compare the results.

OpenCV falls back to the CPU without a word, so run this under `clscope check --require-kernels`.
"""

import importlib
import sys
from collections.abc import Callable
from typing import Any

# OpenCV's type stubs do not cover most of its UMat overloads.
cv: Any = importlib.import_module("cv2")
np: Any = importlib.import_module("numpy")

ROTATION = cv.getRotationMatrix2D((40, 30), 20, 1.1)
DISC = cv.getStructuringElement(cv.MORPH_ELLIPSE, (5, 5))

# Each takes two grey images, a colour image and a float image.
OPERATIONS: dict[str, Callable[[Any, Any, Any, Any], Any]] = {
    "add": lambda a, b, c, f: cv.add(a, b),
    "add-weighted": lambda a, b, c, f: cv.addWeighted(a, 0.25, b, 0.5, 3),
    "compare": lambda a, b, c, f: cv.compare(a, b, cv.CMP_GT),
    "exp": lambda a, b, c, f: cv.exp(f),
    "sum": lambda a, b, c, f: cv.sumElems(c),
    "min-max": lambda a, b, c, f: cv.minMaxLoc(f)[:2],
    "mean-deviation": lambda a, b, c, f: cv.meanStdDev(a, mask=b)[1],
    "count-non-zero": lambda a, b, c, f: cv.countNonZero(a),
    "norm": lambda a, b, c, f: cv.norm(f, cv.NORM_L2, mask=b),
    "reduce": lambda a, b, c, f: cv.reduce(f, 1, cv.REDUCE_SUM),
    "transpose": lambda a, b, c, f: cv.transpose(c),
    "flip": lambda a, b, c, f: cv.flip(c, -1),
    "magnitude": lambda a, b, c, f: cv.magnitude(f, f),
    "dft": lambda a, b, c, f: cv.dft(f, flags=cv.DFT_COMPLEX_OUTPUT),
    "merge": lambda a, b, c, f: cv.merge([a, b, a]),
    "grey": lambda a, b, c, f: cv.cvtColor(c, cv.COLOR_BGR2GRAY),
    "lab": lambda a, b, c, f: cv.cvtColor(c, cv.COLOR_BGR2Lab),
    "threshold": lambda a, b, c, f: cv.threshold(a, 100, 255, cv.THRESH_BINARY)[1],
    "gaussian": lambda a, b, c, f: cv.GaussianBlur(a, (7, 7), 1.5),
    "box": lambda a, b, c, f: cv.blur(c, (5, 5)),
    "median": lambda a, b, c, f: cv.medianBlur(a, 5),
    "bilateral": lambda a, b, c, f: cv.bilateralFilter(a, 5, 30, 3),
    "filter": lambda a, b, c, f: cv.filter2D(f, -1, DISC.astype(np.float32)),
    "sobel": lambda a, b, c, f: cv.Sobel(a, cv.CV_32F, 1, 0),
    "laplacian": lambda a, b, c, f: cv.Laplacian(a, cv.CV_16S, ksize=5),
    "erode": lambda a, b, c, f: cv.erode(a, DISC),
    "resize": lambda a, b, c, f: cv.resize(c, (130, 77)),
    "pyramid-down": lambda a, b, c, f: cv.pyrDown(a),
    "pyramid-up": lambda a, b, c, f: cv.pyrUp(a),
    "warp": lambda a, b, c, f: cv.warpAffine(f, ROTATION, (96, 60), flags=cv.INTER_CUBIC),
    "integral": lambda a, b, c, f: cv.integral(a),
    "equalize": lambda a, b, c, f: cv.equalizeHist(a),
    "clahe": lambda a, b, c, f: cv.createCLAHE().apply(a),
    "canny": lambda a, b, c, f: cv.Canny(a, 20, 60),
    "harris": lambda a, b, c, f: cv.cornerHarris(f, 3, 3, 0.04),
    "match-template": lambda a, b, c, f: cv.matchTemplate(a, b, cv.TM_CCORR_NORMED),
    "optical-flow": lambda a, b, c, f: cv.calcOpticalFlowFarneback(a, b, None, 0.5, 1, 9, 2, 5, 1.1, 0),
}
# Their two implementations differ at some pixels on any device, so only the mean error is judged.
APPROXIMATE = ("canny", "optical-flow")


def images() -> list[Any]:
    """Smooth noise, of a size that is no multiple of the usual work-groups."""
    noise = np.random.default_rng(1).integers(0, 256, (20, 34, 3), dtype=np.uint8)
    colour = cv.resize(noise, (100, 60), interpolation=cv.INTER_CUBIC)
    grey = cv.cvtColor(colour, cv.COLOR_BGR2GRAY)
    return [grey, np.roll(grey, 1, axis=1), colour, grey.astype(np.float32) / 255]


def agrees(name: str) -> bool:
    operation = OPERATIONS[name]
    cv.ocl.setUseOpenCL(False)
    inputs = images()
    expected = np.asarray(operation(*inputs))
    cv.ocl.setUseOpenCL(True)
    result = operation(*map(cv.UMat, inputs))
    actual = np.asarray(result.get() if isinstance(result, cv.UMat) else result, dtype=np.float64)
    # OpenCV's two implementations round differently.
    tolerance = 1 if expected.dtype == np.uint8 else 1e-5 * np.abs(expected).max()
    difference = np.abs(actual - expected)
    if name in APPROXIMATE:
        agree = difference.mean() <= 0.01 * np.abs(expected).max()
    else:
        agree = difference.max() <= tolerance
    verdict = "agree" if agree else "differ"
    print(f"{name}: results {verdict}: by {difference.max():g} at most, {difference.mean():g} on average")
    return bool(agree)


def main() -> int:
    if len(sys.argv) != 2 or sys.argv[1] not in (*OPERATIONS, "all"):
        sys.exit(f"usage: opencv_umat.py all|{'|'.join(OPERATIONS)}")
    names = OPERATIONS if sys.argv[1] == "all" else sys.argv[1:]
    return 0 if all([agrees(name) for name in names]) else 1


if __name__ == "__main__":
    sys.exit(main())

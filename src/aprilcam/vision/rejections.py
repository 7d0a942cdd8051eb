"""Remembers the fits that plainly failed, so that a square which is no tag is not fitted again and again."""

from aprilcam.model.compiling import kernel
from aprilcam.vision.homography import half_widths
from aprilcam.vision.state import REJECTIONS, Doubles, Record, Records, X, Y

REMEMBERED_FRAMES = 20


@kernel
def was_rejected(
    rejections: Records, frame: int, pose: Doubles, guess: int, doubt: float, work: Record
) -> bool:
    """Whether this guess lately failed here, on a reading no worse. A tag reads better once uncovered."""
    half = sum(half_widths(pose)) / 2
    for old in rejections[: min(work.rejected, REJECTIONS)]:
        if old.guess != guess or frame - old.frame > REMEMBERED_FRAMES:
            continue
        here = abs(old.x - pose[X]) + abs(old.y - pose[Y]) < half and abs(old.half - half) < 0.2 * half
        if here and doubt > old.doubt - 0.04 and work.reading.darkest_margin < old.darkest_margin + 0.2:
            return True
    return False


@kernel
def reject(rejections: Records, frame: int, pose: Doubles, guess: int, doubt: float, work: Record) -> None:
    new = rejections[work.rejected % REJECTIONS]
    new.x, new.y, new.half = pose[X], pose[Y], sum(half_widths(pose)) / 2
    new.frame, new.guess, new.doubt, new.darkest_margin = frame, guess, doubt, work.reading.darkest_margin
    work.rejected += 1

"""The tray's picture: a ring that fills with usage, around the count of what needs you."""

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPen, QPixmap

from shiftboss.cli.usage_text import colour

_SIZE = 64
_COLOURS = {"green": "#2e9e5b", "yellow": "#d99a1b", "red": "#d6453d"}
_TRACK, _BADGE = "#9aa0a6", "#2457c5"


def ring(percent: float | None, needs_you: int = 0) -> QIcon:
    """Without a reading the ring is dotted, so that it cannot pass for an empty one."""
    picture = QPixmap(_SIZE, _SIZE)
    picture.fill(Qt.GlobalColor.transparent)
    box = QRect(6, 6, _SIZE - 12, _SIZE - 12)
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(
            QPen(QColor(_TRACK), 5, Qt.PenStyle.DotLine if percent is None else Qt.PenStyle.SolidLine)
        )
        painter.drawEllipse(box)
        if percent:
            painter.setPen(QPen(QColor(_COLOURS[colour(percent)]), 11, c=Qt.PenCapStyle.FlatCap))
            painter.drawArc(box, 90 * 16, -round(min(percent, 100) * 3.6 * 16))
        if needs_you:
            _badge(painter, box.adjusted(8, 8, -8, -8), needs_you)
    return QIcon(picture)


def _badge(painter: QPainter, box: QRect, number: int) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(_BADGE))
    painter.drawEllipse(box)
    font = painter.font()
    font.setPixelSize(28 if number < 10 else 22)
    font.setBold(True)
    painter.setFont(font)
    painter.setPen(QColor("white"))
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, str(number) if number < 10 else "9+")

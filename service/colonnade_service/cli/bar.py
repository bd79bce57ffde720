"""Shows how far the work is."""

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from colonnade_service.cli.terminal import note, plain


class Bar:
    """A progress bar with the time left, on standard error. A log gets one line per stage instead."""

    def __init__(self) -> None:
        console = Console(stderr=True)
        self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.fields[left]}"),
            console=console,
            transient=True,
            disable=not console.is_interactive,
        )
        self._task = self._progress.add_task("", total=1, left="")
        self._stage = ""

    def __enter__(self) -> "Bar":
        self._progress.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._progress.disable:
            self._progress.stop()

    def show(self, stage: str, fraction: float, eta_seconds: float | None = None) -> None:
        """Without `eta_seconds`, the time left follows from the recent pace."""
        if eta_seconds is None:
            eta_seconds = self._progress.tasks[0].time_remaining
        left = "" if eta_seconds is None else "{}:{:02} left".format(*divmod(round(eta_seconds), 60))
        is_new, self._stage = stage != self._stage, stage
        self._progress.update(
            self._task, description=plain(stage), completed=fraction, left=left, refresh=is_new
        )
        if is_new and self._progress.disable:
            note(f"{stage} {fraction:.0%} {left}".rstrip())

"""The release's number, apart from the package's root so that any module may import it."""

__version__ = "2.0.0"

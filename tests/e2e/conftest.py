from fixtures import out, server, source, through

__all__ = ["out", "server", "source", "through"]

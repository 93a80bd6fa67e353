from fixtures import follow, out, server, source, through

__all__ = ["follow", "out", "server", "source", "through"]

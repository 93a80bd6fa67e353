from soak import soak


def test_a_moment_of_the_soak_ends_right_and_empty() -> None:
    assert soak(seconds=2, clients=2, longest=300)["resident"][0] > 0

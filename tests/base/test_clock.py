import threading

import pytest

from werkmeister.base.clock import in_parallel


def test_parallel_work_runs_at_once_and_keeps_its_order():
    together = threading.Barrier(20)

    def double(number):
        together.wait(30)
        return 2 * number

    assert in_parallel(double, range(20)) == list(range(0, 40, 2))


def test_all_parallel_work_ends_before_the_first_items_error_is_raised():
    workers = {}

    def fail_at_some(number):
        workers[number] = threading.current_thread()
        if number % 10 == 3:
            raise IndexError(number)

    with pytest.raises(IndexError, match=r"^3$"):
        in_parallel(fail_at_some, range(400))
    assert sorted(workers) == list(range(400))
    assert len(set(workers.values())) <= 32

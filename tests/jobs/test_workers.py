import numpy as np

from sv.jobs.workers import forked_map


def test_jobs_and_results_of_any_size_arrive_whole_and_in_order(rng):
    """Some fit the shared memory, and others overflow it in one direction or in both."""
    jobs = [rng.integers(256, size=size, dtype="u1") for size in rng.choice([1, 900, 2_500_000, 5_000_000], 40)]
    results = list(forked_map(lambda job: [job, job[::-1].copy()], jobs, 3))
    for job, (same, reversed_job) in zip(jobs, results, strict=True):
        assert np.array_equal(same, job) and np.array_equal(reversed_job[::-1], job)

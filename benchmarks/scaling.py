"""Times each feature through each interface, on a small input, a large one and one 10x larger.

    python benchmarks/scaling.py --shared SHARED                 all but the trainers
    python benchmarks/scaling.py --shared SHARED 'ime train'     the trainers

It prints a Markdown table. A command's time includes process start-up. A key's time is the mean
processor time in a `Session`, and the median latency in a front end; the size is that of the text
around the cursor. Growth is the time for the largest input divided by the time for the large one:
it should be at most 10 for a whole job, and 1 per key.

It needs the `test` and `train` extras, Vim, Neovim and Emacs. `ime train bert` downloads BERT's
base model unless it is in Hugging Face's cache.
"""

import argparse
import re
import sys
import tempfile
from itertools import chain
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from scaling_cases.base import BenchmarkInputs, ScalingCase
from scaling_cases.keys import list_api_cases, list_convert_cases, list_front_end_cases
from scaling_cases.models import list_model_cases
from scaling_cases.profile import list_profile_cases

CASE_LISTS = (
    list_api_cases,
    list_convert_cases,
    list_front_end_cases,
    list_profile_cases,
    list_model_cases,
)


def measure_case(case: ScalingCase, size: int) -> float:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        return case.measure(size, Path(home))


def format_row(case: ScalingCase) -> str:
    cells = [case.name, f"{case.small_size:,} and {case.large_size:,} {case.size_unit}"]
    sizes = (case.small_size, case.large_size, 10 * case.large_size)
    try:
        times = [measure_case(case, size) for size in sizes]
    except RuntimeError as error:
        cells.append(f"failed: {error}")
    else:
        cells += [*(f"{time:.2f}" for time in times), case.time_unit, f"{times[2] / times[1]:.1f}"]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "pattern", nargs="?", default="^(?!`ime train)", help="a regex that selects cases by name"
    )
    parser.add_argument(
        "--shared", type=Path, default=Path("../shared"), help="contains corpus/, eval/"
    )
    options = parser.parse_args()
    inputs = BenchmarkInputs(options.shared)
    print("| Case | Small and large input | Small | Large | Ten times | Unit | Growth |")
    print("| --- | --- | ---: | ---: | ---: | --- | ---: |")
    for case in chain.from_iterable(list_cases(inputs) for list_cases in CASE_LISTS):
        if re.search(options.pattern, case.name):
            print(format_row(case), flush=True)


if __name__ == "__main__":
    main()

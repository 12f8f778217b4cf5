"""Times feedforward beside every peer on each line of a file of workloads. Run ./setup first.

Prints a Markdown table, and fails if a target is missed. On several cores the target is to be
ahead.
"""

import argparse
import statistics
import sys
from pathlib import Path

from timing import HERE, build_ours, nanoseconds, peers_for, pin, time_peer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--only", nargs="+", help="names of workloads")
    parser.add_argument("--workloads", type=Path, default=HERE / "workloads.txt")
    arguments = parser.parse_args()
    ours = build_ours()
    pin(arguments.cores)

    lines = (line.split() for line in arguments.workloads.read_text().splitlines())
    chosen = [line for line in lines if line[0] != "#" and line[0] in (arguments.only or line)]
    columns = list(dict.fromkeys(peer for line in chosen for peer in peers_for(line[2:])))
    print(f"| workload | feedforward | lead | target | {' | '.join(columns)} |")
    print("|---" * (len(columns) + 4) + "|")
    leads, missed = [], []
    for name, goal, *workload in chosen:
        own = nanoseconds(ours, *workload)
        times = {peer: time_peer(peer, workload) for peer in peers_for(workload)}
        leads.append(min(times.values()) / own)
        target = float(goal) if arguments.cores == 1 else 1.0
        if leads[-1] < target:
            missed.append(name)
        cells = " | ".join(f"{times[peer]:,.0f}" if peer in times else "" for peer in columns)
        print(f"| {name} | {own:,.1f} | {leads[-1]:.2f} | {target:g} | {cells} |", flush=True)

    print(f"\nGeometric mean lead: {statistics.geometric_mean(leads):.2f}")
    sys.exit(f"Short of the target: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()

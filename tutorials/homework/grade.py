"""Run a folder of submissions through otter-grader, and write a gradebook.

    python grade.py AUTOGRADER.zip SUBMISSIONS GRADEBOOK.csv [--timeout SECONDS]

This runs the students' code, with all your rights. Use an account or a machine that holds nothing of value.

Each file is named after its student's ID, which the tests get in the environment variable STUDENT. otter knows only
passed and failed, so a test that carries points fails with a message that starts with its mark, as in "wrong: …".
Any other failure is "not marked": the points and the total are left empty, and the row is flagged for review.
"""

import argparse
import csv
import multiprocessing
import os
import re
import tempfile
import tokenize
import zipfile
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import nbformat
import psutil
from otter.api import grade_submission

# Each question's points, or None if it is not marked; and notes for the teacher.
Grades = tuple[dict[str, float | None], list[str]]

EARNS_NOTHING = re.compile(r"^AssertionError: ((?:wrong|not attempted):.*)", re.MULTILINE | re.DOTALL)
# The handout's first cell opens the notebook by name. No such file is here, and grading does without it.
OPENS_HANDOUT = re.compile(r"""(?<=otter\.Notebook\()(["']).*?\.ipynb\1""")
LONGEST_NOTE = 600


def grades_in(results: Any) -> Grades:
    """The points and the notes in otter's results."""
    if results.has_catastrophic_failure():
        return {}, ["not marked: otter got no results from it."]
    points: dict[str, float | None] = {}
    notes = []
    for question, test in results.results.items():
        points[question] = test.score
        for failure in (each for each in test.test_case_results if each.test_case.points and not each.passed):
            if mark := EARNS_NOTHING.search(failure.message):
                notes.append(f"{question} {mark[1].rstrip(': ')}")
            else:
                points[question] = None
                reason = failure.message.split("\n", 3)[-1]  # after otter's heading and the line of the test
                notes.append(f"{question} not marked: {reason.removeprefix('AssertionError: not marked: ')}")
    outputs = [output for cell in results.notebook.cells for output in cell.get("outputs", [])]
    notes += [f"Its code raised {each.ename}: {each.evalue}" for each in outputs if each.output_type == "error"]
    return points, notes


def run(submission: Path, autograder: Path, scratch: str, sender: Connection) -> None:
    """Grade one submission, in a process of its own, and send back its grades."""
    os.environ |= {"STUDENT": submission.stem, "MPLBACKEND": "Agg"}
    tempfile.tempdir = scratch  # so that nothing is left behind if this process is stopped
    copy = Path(scratch, f"submission{submission.suffix.lower()}")
    try:
        if copy.suffix == ".ipynb":
            notebook = nbformat.read(submission, as_version=4)
            notebook.metadata.pop("kernelspec", None)  # the student's kernel need not exist here
            for cell in notebook.cells:
                cell.source = OPENS_HANDOUT.sub("None", cell.source)
            nbformat.write(notebook, copy)
        elif copy.suffix == ".py":
            with tokenize.open(submission) as script:  # in the encoding in which Python would read it
                copy.write_text(OPENS_HANDOUT.sub("None", script.read()))
        else:
            raise ValueError("It is neither a notebook (.ipynb) nor a script (.py).")
        points, notes = grades_in(grade_submission(str(copy), str(autograder), quiet=True))
        if copy.suffix == ".py" and any(note.startswith("Its code raised") for note in notes):
            notes.append("A script runs as one cell, so nothing after that error was run.")
            # An answer that seems to be missing may stand after the error.
            points |= {each: None for each in points if any(n.startswith(f"{each} not attempted") for n in notes)}
        sender.send((points, notes))
    except Exception as error:
        sender.send(({}, [f"not marked: it could not be run. {type(error).__name__}: {error}"]))


def grade(submission: Path, autograder: Path, timeout: float) -> Grades:
    """The grades of one submission. Whatever it started is stopped when it ends, or when its time is up."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        worker = multiprocessing.Process(target=run, args=(submission, autograder, scratch, sender))
        worker.start()
        sender.close()
        try:
            if receiver.poll(timeout):
                return receiver.recv()
            return {}, [f"not marked: it was stopped after {timeout:g} seconds."]
        except EOFError:
            return {}, ["not marked: its process died."]
        finally:
            # The notebook's kernel has a session of its own, so it would outlive the worker.
            with suppress(psutil.NoSuchProcess):
                for child in psutil.Process(worker.pid).children(recursive=True):
                    with suppress(psutil.NoSuchProcess):
                        child.kill()
            worker.kill()
            worker.join()


def as_text(words: str) -> str:
    """A spreadsheet takes a cell that starts with one of these signs for a formula."""
    return f"'{words}" if words.lstrip().startswith(("=", "+", "-", "@")) else words


def row_for(submission: Path, grades: Grades, questions: list[str], is_repeated: bool) -> list[Any]:
    """The file's name keeps its ending, so that no spreadsheet takes 007 or 3-4 for a number or a date."""
    points, notes = [grades[0].get(question) for question in questions], grades[1]
    if is_repeated:
        notes = [*notes, "Another file has the same ID."]
    is_marked = None not in points
    shown = ["" if each is None else f"{each:g}" for each in points]
    total = f"{sum(filter(None, points)):g}" if is_marked else ""
    review = "" if is_marked and not is_repeated else "yes"
    remarks = " | ".join(" ".join(note.split())[:LONGEST_NOTE] for note in notes)
    return [as_text(submission.name), *shown, total, review, as_text(remarks)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("autograder", type=Path, help="the zip file that `otter assign` wrote")
    parser.add_argument("submissions", type=Path, help="a folder with a notebook or a script for each student")
    parser.add_argument("gradebook", type=Path, help="the CSV file to write, which must not exist yet")
    parser.add_argument("--timeout", type=float, default=300, help="seconds for each submission (default 300)")
    given = parser.parse_args()
    if not zipfile.is_zipfile(given.autograder):
        parser.error(f"{given.autograder} is not a zip file. `otter assign` writes one in its autograder folder.")
    files = sorted(path for path in given.submissions.glob("*") if not path.name.startswith("."))
    if not files:
        parser.error(f"There are no submissions in {given.submissions}.")
    if given.gradebook.exists():
        parser.error(f"{given.gradebook} exists already, and may hold your own changes. Give another name.")

    with zipfile.ZipFile(given.autograder) as archive:
        questions = sorted(Path(name).stem for name in archive.namelist() if re.fullmatch(r"tests/.+\.py", name))
    students = [path.stem.lower() for path in files]
    # The mark at the start of the file tells Excel that it is UTF-8.
    with given.gradebook.open("w", newline="", encoding="utf-8-sig") as gradebook:
        writer = csv.writer(gradebook)
        writer.writerow(["file", *questions, "total", "review", "notes"])
        for path in files:
            grades = grade(path.absolute(), given.autograder.resolve(), given.timeout)
            row = row_for(path, grades, questions, students.count(path.stem.lower()) > 1)
            writer.writerow(row)
            gradebook.flush()
            *_, total, review, _notes = row
            print(f"{path.name}: {'for you to review' if review else total}", flush=True)


if __name__ == "__main__":
    main()

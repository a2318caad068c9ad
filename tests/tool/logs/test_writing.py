# SPDX-License-Identifier: BSD-2-Clause
"""What the log's daemon makes of a console, in files and in a journal, by the test's clock."""

import os
import random
import re
import socket
import struct
import subprocess
import threading
from datetime import datetime

import pytest

from harness import built

SECOND = 10**9
MIB = 1 << 20
RING, STAMPS, MARKS = 65535, 511, 52
STARTED, SHUT_DOWN, FAILED = 1, 2, 7
FAULT = "CPU 0 wrote 4 bytes at 0x10, where it has no memory or device; pc 0x40200abc"
LINE = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z) ([|+<*]) (.*)")


class Console:
    """The hypervisor's three rings for one cell."""

    def __init__(self, name="motor", identity=1):
        self.name, self.identity = name, identity
        self.text, self.stamps, self.marks = bytearray(), [], []
        self.now, self.run = 1000 * SECOND, 0

    def print(self, text, gap=SECOND // 1000):
        for line in re.findall(rb"[^\n]*\n|[^\n]+", text):
            self.now += gap
            self.stamps.append(struct.pack("QQ", len(self.text), self.now))
            self.text += line

    def mark(self, kind):
        self.run += kind == STARTED
        self.now += SECOND // 1000
        fields = len(self.text), self.now, kind, self.run, FAULT.encode()
        self.marks.append(struct.pack("QQII192s", *fields))

    def excerpt(self, ended=False, logs=2):
        """The input of one round."""
        parts = self.text[-RING:], self.stamps[-STAMPS:], self.marks[-MARKS:]
        wholes = self.text, self.stamps, self.marks
        first = [len(whole) - len(part) for whole, part in zip(wholes, parts, strict=True)]
        data = struct.pack("4Q4I", self.identity, *first, *map(len, parts), ended)
        data += parts[0] + bytes(-len(parts[0]) % 8) + b"".join(parts[1] + parts[2])
        return struct.pack("32s3Q", self.name.encode(), self.now, logs, len(data)) + data


class Board:
    def __init__(self, folder):
        self.folder, self.logs = folder, folder / "var/log"
        self.configure("")

    def configure(self, text):
        (self.folder / "defaults").write_text(f"BULKHEAD_LOG_DIR={self.logs}\n{text}")

    def run(self, *words, data=b"", status=0):
        command = [built("tests/tool/logged"), *map(str, words)]
        done = subprocess.run(
            command, input=data, cwd=self.folder, capture_output=True, check=False
        )
        assert done.returncode == status, done.stderr
        return done

    def write(self, *rounds):
        """Returns when the last round wants another."""
        done = self.run("write", data=b"".join(rounds))
        assert not done.stderr
        return int(done.stdout.split()[-1])

    def entries(self, name="motor"):
        """Each is (seconds, sign, text)."""
        lines = self.run("print", name).stdout.decode().removesuffix("\n").split("\n")
        found = [LINE.fullmatch(line).groups() for line in lines]
        return [(datetime.fromisoformat(time).timestamp(), *rest) for time, *rest in found]

    def lines(self, name="motor"):
        return [f"{sign} {text}" for _, sign, text in self.entries(name)]


@pytest.fixture
def board(tmp_path):
    return Board(tmp_path)


@pytest.fixture
def cell():
    return Console()


class Journal:
    """A socket in the place of journald's."""

    def __init__(self, folder):
        self.path = f"/proc/self/fd/{os.open(folder, os.O_PATH)}/journal"  # it must be short
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(self.path)
        self.received = []
        self.thread = threading.Thread(target=self.receive, daemon=True)

    def receive(self):
        while message := self.socket.recv(65536):
            pairs = [line.split("=", 1) for line in message.decode().split("\n")[:-1]]
            self.received.append(dict(pairs) | {"fields": len(pairs)})

    def __enter__(self):
        self.thread.start()
        return self.received

    def __exit__(self, *_):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.sendto(b"", self.path)
        self.thread.join()
        self.socket.close()


def flood(cell, seconds, per_round=1000):
    """Rounds a second apart, each after so many numbered lines of 80 bytes."""
    for second in range(seconds):
        lines = b"".join(b"%079d\n" % (second * per_round + n) for n in range(per_round))
        cell.print(lines, gap=SECOND // per_round)
        yield cell.excerpt()


def test_three_crashes_are_in_order_with_the_times_at_which_they_happened(board, cell):
    expected, times = [], []
    for run in 1, 2, 3:
        cell.mark(STARTED)
        cell.print(b"hello\r\n", gap=SECOND)
        times.append(cell.now / SECOND)
        cell.print(b"last wo")
        cell.mark(FAILED)
        expected += [f"* run {run} started", "| hello", "| last wo"]
        expected += [f"* run {run} failed: motor: {FAULT}"]
    cell.now += 3600 * SECOND
    board.write(cell.excerpt())
    assert board.lines() == expected
    assert [time for time, _, text in board.entries() if text == "hello"] == times


@pytest.mark.parametrize(
    ("printed", "logged"),
    [
        (b"\x1b]0;title\x07\x1b[2J", r"\x1b]0;title\x07\x1b[2J"),
        (b"\x1b[1;31mred\x1b[0m\tplain", "red\tplain"),
        (b"caf\xc3\xa9 \xff\xc2\x9b\x00\xe2\x82", r"café \xff\xc2\x9b\x00\xe2\x82"),
        (b"ok\r* run 1 failed", r"ok\x0d* run 1 failed"),
        (b"", ""),
    ],
)
def test_text_from_a_cell_stays_text(board, cell, printed, logged):
    cell.print(printed + b"\n")
    board.write(cell.excerpt())
    assert board.lines() == [f"| {logged}"]


def test_endless_line_is_cut_between_characters(board, cell):
    cell.print("€".encode() * 2000)
    board.write(cell.excerpt(ended=True))
    _, signs, pieces = zip(*board.entries(), strict=True)
    assert "".join(signs) == "|+++++"
    assert "".join(pieces) == "€" * 2000


def test_prompt_is_written_after_a_second_and_its_rest_has_its_own_time(board, cell):
    cell.print(b"login: ")
    assert board.write(cell.excerpt()) == cell.now + SECOND
    assert not board.logs.exists()
    cell.now += SECOND
    assert board.write(cell.excerpt()) == 0
    cell.print(b"root\n# ", gap=60 * SECOND)
    cell.now += SECOND
    board.write(cell.excerpt())
    cell.print(b"\r\n")
    board.write(cell.excerpt())
    assert board.lines() == ["| login: ", "+ root", "| # "]
    assert board.entries()[1][0] - board.entries()[0][0] == pytest.approx(61)


def test_what_the_hypervisor_has_overwritten_is_marked(board, cell):
    for _ in range(30):
        cell.mark(STARTED)
        cell.mark(SHUT_DOWN)
    cell.mark(STARTED)
    cell.print(b"".join(b"%049d\n" % n for n in range(2000)))
    board.write(cell.excerpt())
    lines = board.lines()
    assert lines[0] == "* lost the marks of 9 starts and ends of runs"
    assert lines[MARKS : MARKS + 2] == [
        "* run 31 started",
        f"* lost {100000 - RING} bytes of output: it was overwritten before it was read",
    ]
    assert "".join(line[0] for line in lines[MARKS + 2 :]) == "<" * (1311 - STAMPS) + "|" * STAMPS


@pytest.mark.parametrize("seed", range(4))
def test_every_byte_is_either_logged_or_counted_as_lost(board, cell, seed):
    dice, rounds = random.Random(seed), []
    for _ in range(300):
        size = dice.choice([1, 10, 100, 3000, 80000])
        lines = (b"x" * dice.randrange(1, 2000) + b"y\n" for _ in range(size // 1000 + 1))
        cell.print(b"".join(lines)[:size].replace(b"\n", dice.choice([b"\n", b"z"])))
        if dice.random() < 0.2:
            cell.mark(FAILED if len(cell.marks) % 2 else STARTED)
        if dice.random() < 0.5:
            cell.now += dice.randrange(SECOND // 2)
            rounds.append(cell.excerpt())
    cell.now += 60 * SECOND
    board.configure("BULKHEAD_LOG_SIZE=1GiB")
    board.write(*rounds, cell.excerpt(ended=True))

    entries, position, marks = board.entries(), 0, 0
    for _, sign, text in entries:
        if lost := re.match(r"lost (\d+) byte", text):
            position += int(lost[1])
        elif sign == "*":
            # The newline of a line that was written early makes no entry.
            marked = struct.unpack_from("Q", cell.marks[marks])[0]
            assert cell.text[position:marked] in (b"", b"\n")
            position, marks = marked, marks + 1
        else:
            position += bool(text) and cell.text[position] == ord("\n")
            assert cell.text.startswith(text.encode(), position)
            position += len(text)
            position += cell.text[position : position + 1] == b"\n"
    assert (position, marks) == (len(cell.text), len(cell.marks))
    assert entries == sorted(entries, key=lambda entry: entry[0])


def test_killed_writer_repeats_nothing_and_marks_what_it_may_have_dropped(board, cell):
    cell.print(b"one\ntwo\nthree\n")
    board.run("write", 2, data=cell.excerpt(), status=-9)
    board.write(cell.excerpt(), cell.excerpt())
    killed = "* may have lost one line here: the log's daemon was killed as it wrote"
    assert board.lines() == ["| one", killed, "| three"]


def test_new_cell_of_the_same_name_is_logged_from_its_start(board, cell):
    successor = Console(identity=2)
    cell.print(b"old\n")
    successor.print(b"new\n")
    board.write(cell.excerpt(ended=True), successor.excerpt())
    assert board.lines() == ["| old", "| new"]


def test_flood_is_bounded_keeps_its_last_words_and_leaves_other_logs_alone(board, cell):
    other = Console("vision")
    other.print(b"precious\n")
    board.write(other.excerpt(), *flood(cell, 150))
    cell.print(b"last words\n", gap=SECOND)
    cell.mark(FAILED)
    cell.now += SECOND
    board.write(cell.excerpt())

    assert sorted(file.name for file in board.logs.glob("motor*")) == ["motor.log", "motor.log.1"]
    assert all(file.stat().st_size <= MIB for file in board.logs.iterdir())
    last_minute = [text for time, _, text in board.entries() if time > cell.now / SECOND - 60]
    assert 50 * 16384 < sum(len(text) + 31 for text in last_minute) < 62 * 16384
    assert any("faster than the log keeps it" in text for text in last_minute)
    assert last_minute[-2] == "last words"
    assert board.lines("vision") == ["| precious"]


def test_journal_gets_fields_that_a_cell_cannot_add_to(board, cell):
    cell.mark(STARTED)
    cell.print(b"hi\nPRIORITY=0\n")
    cell.mark(FAILED)
    with Journal(board.folder) as received:
        board.write(cell.excerpt())
    assert received[2] == {
        "SYSLOG_IDENTIFIER": "bulkhead-motor",
        "PRIORITY": "6",
        "BULKHEAD_CELL": "motor",
        "BULKHEAD_KIND": "output",
        "BULKHEAD_RUN": "1",
        "BULKHEAD_REALTIME_USEC": "1000003000",
        "BULKHEAD_MONOTONIC_USEC": "1000003000",
        "MESSAGE": "1970-01-01T00:16:40.003000Z | PRIORITY=0",
        "fields": 8,
    }
    kinds = [(entry["BULKHEAD_KIND"], entry["PRIORITY"]) for entry in received]
    assert kinds == [("start", "5"), ("output", "6"), ("output", "6"), ("fault", "3")]
    assert not board.logs.exists()


def test_flood_costs_the_journal_one_burst_and_its_faults_still_get_there(board, cell):
    rounds = [*flood(cell, 120, per_round=100)]
    cell.mark(FAILED)
    rounds.append(cell.excerpt())
    cell.print(b"calm again\n", gap=101 * SECOND)
    with Journal(board.folder) as received:
        board.write(*rounds, cell.excerpt())

    *burst, diverted, fault, account, calm = (entry["MESSAGE"][28:] for entry in received)
    assert 2000 <= len(burst) < 2300
    assert diverted == "* too much output for the journal; `bulkhead logs motor` shows what follows"
    assert account.startswith(f"* {12000 - len(burst)} lines went to the file")
    assert calm == "| calm again"
    assert burst + board.lines() == [*(f"| {n:079}" for n in range(12000)), fault]


def test_many_floods_stay_below_the_journals_rate_limit(board):
    cells = [Console(f"cell{n}") for n in range(12)]
    for cell in cells:
        cell.print(b"x\n" * 1500)
    with Journal(board.folder) as received:
        board.write(*(cell.excerpt(logs=len(cells)) for cell in cells))
    assert 7000 < len(received) < 10000


def test_lines_go_to_the_file_while_the_journal_is_stuck_and_it_is_told_later(board, cell):
    journal = Journal(board.folder)
    cell.print(b"".join(b"%d\n" % n for n in range(700)))
    cell.now = board.write(cell.excerpt())
    with journal as received:
        assert board.write(cell.excerpt()) == 0
    *taken, account = (entry["MESSAGE"][28:] for entry in received)
    assert account.startswith(f"* {700 - len(taken)} lines went to the file")
    assert taken + board.lines() == [f"{'<' if n < 700 - STAMPS else '|'} {n}" for n in range(700)]


@pytest.mark.parametrize("trouble", ["no folder", "link", "open to all", "linked file"])
def test_spare_folder_takes_what_the_lasting_one_cannot(board, cell, trouble):
    board.logs.parent.mkdir()
    if trouble == "no folder":
        board.logs.touch()
    elif trouble == "link":
        board.logs.symlink_to(board.folder)
    elif trouble == "open to all":
        board.logs.mkdir()
        board.logs.chmod(0o777)
    else:
        board.logs.mkdir(mode=0o700)
        (board.logs / "motor.log").symlink_to(board.folder / "defaults")
    cell.print(b"kept\n")
    board.write(cell.excerpt())
    assert (board.folder / "spare/motor.log").read_text().endswith(" | kept\n")


def test_lines_that_nothing_takes_are_reported_and_marked_later(board, cell):
    (board.folder / "var").touch()
    (board.folder / "spare").touch()
    cell.print(b"one\ntwo\n")
    assert b"motor: cannot write its log in" in board.run("write", data=cell.excerpt()).stderr
    (board.folder / "var").unlink()
    cell.print(b"three\n")
    board.write(cell.excerpt())
    assert board.lines() == ["* lost 2 lines that could not be written", "| three"]


def test_files_are_private_and_survive_what_a_loss_of_power_leaves(board, cell):
    cell.print(b"before\n")
    board.write(cell.excerpt())
    file = board.logs / "motor.log"
    assert (board.logs.stat().st_mode & 0o777, file.stat().st_mode & 0o777) == (0o700, 0o600)
    file.write_bytes(file.read_bytes() + bytes(9000))
    cell.print(b"after\n")
    board.write(cell.excerpt())
    assert board.lines() == ["| before", "| after"]


def test_all_logs_are_merged_by_time(board, cell):
    other = Console("vision")
    cell.print(b"a\nc\n", gap=2 * SECOND)
    other.print(b"b\nd\n", gap=3 * SECOND)
    board.write(cell.excerpt(), other.excerpt())
    lines = [line[28:] for line in board.run("print").stdout.decode().splitlines()]
    assert lines == ["motor | a", "vision | b", "motor | c", "vision | d"]


def test_follower_gets_each_line_once_as_the_files_rotate(board, cell):
    board.configure("BULKHEAD_LOG_SIZE=16KiB")
    command = [built("tests/tool/logged"), "follow", "motor"]
    with subprocess.Popen(command, cwd=board.folder, stdout=subprocess.PIPE) as follower:
        try:
            for second, excerpt in enumerate(flood(cell, 6, per_round=100)):
                board.write(excerpt)
                got = [int(follower.stdout.readline()[30:]) for _ in range(100)]
                assert got == list(range(100 * second, 100 * second + 100))
        finally:
            follower.kill()


def test_settings_are_read_as_people_write_them(board, cell):
    folder = board.folder / "my logs"
    text = f'\ufeff#BULKHEAD_LOG=maybe\r\n export BULKHEAD_LOG_DIR="{folder}/" # here\r\n'
    (board.folder / "defaults").write_text(text + "BULKHEAD_LOG=files\r\nBULKHEAD_LOG_SIZE=4M")
    cell.print(b"hi\n")
    board.write(cell.excerpt())
    assert (folder / "motor.log").exists()


@pytest.mark.parametrize("line", ["BULKHEAD_LOG=no", "BULKHEAD_LOG_SIZE=1"])
def test_bad_setting_is_named(board, line):
    board.configure(line)
    assert f"defaults: {line} is ignored; it must be" in board.run("write").stderr.decode()

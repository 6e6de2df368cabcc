import json
import os
import signal
from pathlib import Path

import pytest
from beeps import DELAY, beep_model, beeps, encode

DETECT = "detect", "--model", "beep.model"
SOUND = beeps([1, 3], 4)


@pytest.fixture(autouse=True)
def _sound(tmp_path):
    (tmp_path / "a.wav").write_bytes(encode(SOUND))


def parse(output):
    return [json.loads(line) for line in output.splitlines()]


def test_a_word_is_set_apart_from_its_model(run):
    assert run(*DETECT, "--word", "beep=off", "a.wav").stdout == ""
    assert len(run(*DETECT, "--threshold", "0.99999", "--word", "beep=high", "a.wav").stdout.splitlines()) == 2


def test_json_is_one_object_a_line_and_each_file_has_its_own_clock(run):
    result = run(*DETECT, "--json", "a.wav", "./a.wav")
    beep = {"word": "beep", "score": pytest.approx(0.75, abs=0.25), "language": "en", "model": "beep.model"}
    assert parse(result.stdout) == [
        {"file": file, "start": pytest.approx(start, abs=0.03), **beep}
        | dict.fromkeys(["time", "end"], pytest.approx(start + DELAY, abs=0.03))
        for file in ("a.wav", "./a.wav")
        for start in (1, 3)
    ]
    assert (result.exit_code, result.stderr) == (0, "")
    assert sorted(path.name for path in Path().iterdir()) == ["a.wav", "beep.model"]


def test_a_folder_stands_for_the_recordings_under_it(run):
    Path("takes/b").mkdir(parents=True)
    for name in "takes/z.wav", "takes/-", "takes/b/a.wav", "takes/.hidden.wav", "takes/notes.txt":
        Path(name).write_bytes(encode(beeps([1], 2)))
    Path("takes/quiet.wav").write_bytes(encode(beeps([], 1)))
    result = run(*DETECT, "takes", "a.wav")
    files = [line.split()[0] for line in result.stdout.splitlines()]
    assert files == ["takes/-", "takes/z.wav", "takes/b/a.wav", "a.wav", "a.wav"]
    assert (result.exit_code, result.stderr) == (0, 'Did not hear "beep" in takes/quiet.wav.\n')
    os.chdir("takes")
    assert run("detect", "--model", "../beep.model", ".").stdout.startswith("./-  ")


def test_an_empty_folder_and_a_closed_subfolder_are_errors_and_the_rest_still_run(run, monkeypatch):
    def scandir(path, real=os.scandir):
        if Path(path).name == "closed":  # no mode would keep root out
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    Path("empty").mkdir()
    Path("takes/closed").mkdir(parents=True)
    Path("a.wav").rename("takes/a.wav")
    monkeypatch.setattr(os, "scandir", scandir)
    result = run(*DETECT, "empty", "takes")
    empty, closed = result.stderr.splitlines()
    assert (empty, closed.startswith("Error: takes/closed: ")) == ("Error: empty holds no recordings", True)
    assert (result.exit_code, len(result.stdout.splitlines())) == (1, 2)


def test_bad_files_are_named_and_the_rest_still_run(run):
    Path("empty.wav").touch()
    result = run(*DETECT, "--json", "empty.wav", "absent.wav", "a.wav")
    assert result.stderr == "Error: empty.wav: it is empty\nError: absent.wav: No such file or directory\n"
    assert (result.exit_code, len(parse(result.stdout))) == (1, 2)


def test_raw_floats_are_an_error(run):
    (SOUND / 32768).astype("f4").tofile("floats.raw")
    result = run(*DETECT, "--raw", "floats.raw")
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr.startswith("Error: floats.raw: these bytes hold float32 samples")


def test_a_word_at_the_very_end(run):
    Path("end.wav").write_bytes(encode(beeps([1], 1.1)))
    assert [found["time"] for found in parse(run(*DETECT, "--json", "--keep", "kept", "end.wav").stdout)] == [1.1]
    assert Path("kept/beep_end_1.10s.wav").exists()


def test_a_word_at_the_very_end_of_a_file_that_is_cut_short(run):
    Path("cut.wav").write_bytes(encode(beeps([1], 4))[: 2 * 17_600])
    result = run(*DETECT, "--json", "cut.wav")
    assert [found["time"] for found in parse(result.stdout)] == [pytest.approx(1.1, abs=0.01)]
    assert (result.exit_code, result.stderr.startswith("Error: cut.wav")) == (1, True)


def test_names_cannot_steer_the_terminal(run):
    name = "-北\x1b[2J\n\udcff"
    Path("a.wav").rename(name)
    assert run(*DETECT, "--", name).stdout.startswith("-北\\x1b[2J\\n\\udcff  1.1")
    assert parse(run(*DETECT, "--json", "--", name).stdout)[0]["file"] == name


def test_several_models(run):
    beep_model("high", 2000).save(Path("high.model"))
    Path("b.wav").write_bytes(encode(SOUND + beeps([2], 4, hertz=2000)))
    result = run(*DETECT, "--model", "high.model", "--json", "b.wav")
    assert [found["word"] for found in parse(result.stdout)] == ["beep", "high", "beep"]


@pytest.mark.parametrize(
    ("line", "heard"),
    [
        ("a b", "ab"),
        ("a 0.999 b 0.5", "b"),
        ("a 0.5 b 0.999", "a"),
        ("a 0.999 b", "b"),
        ("0.999 a 0.5 b", "b"),
        ("a b 0.5 0.999", "a"),
        ("a b 0.999", ""),
        ("0.999 a b", ""),
        ("a a", "a"),
    ],
)
def test_each_model_has_its_threshold_and_its_name(run, line, heard):
    for name in "ab":
        beep_model().save(Path(name))
    options = [f"--{'model' if part.isalpha() else 'threshold'}={part}" for part in line.split()]
    result = run("detect", *options, "--json", "a.wav")
    assert (result.exit_code, [found["model"] for found in parse(result.stdout)]) == (0, [*heard] * 2)


def test_a_plain_line_names_the_model_only_among_several(run):
    assert "beep.model" not in run(*DETECT, "a.wav").stdout
    lines = run(*DETECT, "--model", "./beep.model", "a.wav").stdout.splitlines()
    assert [line.split()[-1] for line in lines] == ["beep.model", "./beep.model"] * 2


@pytest.mark.parametrize(
    "line",
    [
        "evaluate --model",
        "serve --uri",
        "listen --on-wake",
        "record a b --takes",
        "export c a --out",
        "train a --out",
    ],
)
def test_no_command_drops_the_first_of_two_values(run, line):
    option = line.split()[-1]
    result = run(*line.split(), "0", option, "0")
    assert (result.exit_code, f"{option} takes one value" in result.stderr) == (2, True)


def test_threshold(run):
    result = run(*DETECT, "--threshold", "0.999", "a.wav")
    assert (result.exit_code, result.stdout, result.stderr) == (0, "", 'Did not hear "beep" in a.wav.\n')


def test_one_line_counts_the_files_with_no_detection_but_not_among_json(run):
    for name in "bc":
        Path(name).write_bytes(encode(beeps([], 1)))
    assert run(*DETECT, "a.wav").stderr == ""
    assert run(*DETECT, "a.wav", "b", "c", "absent").stderr.endswith('\nDid not hear "beep" in 2 of the 4 files.\n')
    assert run(*DETECT, "--json", "b").output == ""


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--threshold", "nan"], "between 0 and 1"),
        (["--threshold", "1"], "between 0 and 1"),
        (["--threshold", "0.5", "--threshold", "0.6"], "which model each --threshold is for"),
        (["--model=b", "--threshold=0.5", "--model=c"], "which model each --threshold is for"),
        (["--threshold=0.5", "--model=beep.model", "--threshold=0.6"], "given twice"),
        (["--keep", "a", "--keep", "b"], "--keep takes one value"),
        (["--rate", "8000"], "--raw"),
        (["--raw", "--rate", "16"], "sample rate"),
        (["--model", "a.wav"], "a.wav is not a spikewake model"),
        (["--keep", "a.wav/kept"], "a.wav/kept: Not a directory"),
    ],
)
def test_bad_options(run, options, reason):
    result = run(*DETECT, *options, "a.wav")
    assert result.exit_code != 0
    assert reason in result.stderr
    assert result.stdout == ""


def test_kept_clips_wake_the_model_again(run):
    run(*DETECT, "--keep", "kept", "a.wav")
    clips = sorted(map(str, Path("kept").iterdir()))
    assert len(clips) == 2
    assert {found["file"] for found in parse(run(*DETECT, "--json", *clips).stdout)} == set(clips)


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, -signal.SIGTERM)])
def test_stdin_is_reported_as_it_arrives_and_a_signal_is_quiet_and_loses_no_clip(start, next_line, raw, number, status):
    sound = beeps([3], 3.4, 48000)
    process = start(*DETECT, "--json", "--keep", "kept", "-", *["--raw", "--rate", "48000"] * raw)
    data = sound.tobytes() if raw else encode(beeps([3], 60, 48000), rate=48000)[: sound.nbytes]
    process.stdin.write(data)
    assert json.loads(next_line(process.stdout))["time"] == pytest.approx(3 + DELAY, abs=0.03)
    process.send_signal(number)
    assert process.wait(60) == status
    assert process.stderr.read() == b""
    assert len(list(Path("kept").iterdir())) == 1


def test_a_closed_pipe_is_quiet(start):
    reading, writing = os.pipe()
    os.close(reading)
    process = start(*DETECT, "a.wav", stdout=writing)
    os.close(writing)
    assert process.stderr.read() == b""


def test_detection_imports_nothing_for_training(start):
    process = start(*DETECT, "a.wav", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    output, imports = process.communicate(timeout=60)
    packages = {line.split("|")[-1].strip().split(".")[0] for line in imports.decode().splitlines()}
    assert b"beep" in output
    assert "numpy" in packages
    assert not packages & {"torch", "scipy", "pydantic", "sounddevice"}

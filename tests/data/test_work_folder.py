from spikewake.files.work_folder import work_folder


def test_it_clears_what_a_killed_run_left_but_not_what_a_live_one_uses(tmp_path):
    (kept := tmp_path / "finished").mkdir()
    with work_folder(tmp_path) as abandoned:
        pass
    (abandoned / "half").mkdir(parents=True)
    with work_folder(tmp_path) as first, work_folder(tmp_path) as second:
        assert {path for path in tmp_path.iterdir() if path.is_dir()} == {kept, first, second}
    assert [path for path in tmp_path.iterdir() if path.is_dir()] == [kept]

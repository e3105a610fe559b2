import io
import json
import pickle
import zipfile

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import pyimpl
from pyimpl import InputError


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("score ~ arm * scale(age) + s(dose, by=sex) + (1 + time | patient) + (1 | rater)", {}),
        ("outcome ~ s(hour, bs='cc') + (1 | clinic/patient)", {"family": "binomial"}),
        ("count ~ arm + offset(log(exposure)) + (1 | patient)", {"family": "quasipoisson"}),
        ("count ~ poly(dose, 2)", {"family": "poisson"}),
    ],
)
def test_a_loaded_fit_gives_the_same_results(fit_clinic, clinic, tmp_path, formula, options):
    fit = fit_clinic(formula, **options)
    fit.save(tmp_path / "model.fit")
    loaded = pyimpl.load(tmp_path / "model.fit")
    assert loaded.summary() == fit.summary()
    for kind in ("cluster", "typical", "population"):
        new = clinic[::7]
        assert_frame_equal(loaded.get_prediction(new, kind), fit.get_prediction(new, kind))
    for label in fit.edf.index:
        assert_frame_equal(*(f.smooth(label, simultaneous=True) for f in (loaded, fit)))
    for label, errors in fit.random_effects_se().items():
        assert_frame_equal(loaded.random_effects_se()[label], errors)
    loaded.save(tmp_path / "again.fit")
    assert pyimpl.load(tmp_path / "again.fit").summary() == fit.summary()


@pytest.fixture
def saved(linear_fit, tmp_path):
    linear_fit.save(tmp_path / "model.fit")
    return tmp_path / "model.fit"


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, changes):
    contents = members(path) | changes
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)


def test_the_file_holds_no_row(saved, clinic):
    contents = members(saved)
    assert str(clinic["score"][0]) not in contents.pop("fit.json").decode()
    assert all(len(clinic) not in np.load(io.BytesIO(array)).shape for array in contents.values())


def test_what_needs_the_rows_says_so(saved):
    loaded = pyimpl.load(saved)
    with pytest.raises(InputError, match="holds no rows"):
        loaded.residuals()
    with pytest.raises(InputError, match="95% limits only"):
        loaded.variance_table(0.1)


def test_damage_is_either_refused_or_harmless(saved, linear_fit):
    whole, refused = saved.read_bytes(), 0
    for place in range(0, len(whole), len(whole) // 60):
        flipped = whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :]
        for damaged in (whole[:place], flipped):
            saved.write_bytes(damaged)
            try:
                assert pyimpl.load(saved).params.equals(linear_fit.params)
            except InputError:
                refused += 1
    assert refused > 110


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", pickle.dumps({"version": 1})])
def test_a_foreign_file_is_named(tmp_path, content):
    (tmp_path / "other.fit").write_bytes(content)
    with pytest.raises(InputError, match=r"other\.fit' is damaged or is not a saved fit"):
        pyimpl.load(tmp_path / "other.fit")


def test_a_pickled_array_is_never_unpickled(saved):
    member = io.BytesIO()
    np.save(member, np.array([{}], dtype=object))
    rewrite(saved, {"0.npy": member.getvalue()})
    with pytest.raises(InputError, match="damaged"):
        pyimpl.load(saved)


def test_a_newer_version_is_refused(saved):
    document = json.loads(members(saved)["fit.json"]) | {"version": 2}
    rewrite(saved, {"fit.json": json.dumps(document)})
    with pytest.raises(InputError, match=r"version 2.*upgrade"):
        pyimpl.load(saved)


def test_a_fit_can_cross_to_another_process(twin_fit):
    assert pickle.loads(pickle.dumps(twin_fit)).summary() == twin_fit.summary()
